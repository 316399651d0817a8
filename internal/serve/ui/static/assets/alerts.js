// The alerts that have not been delivered, and the test of their routes.

import { post } from './api.js';
import { cause } from './attention.js';
import { mayAnywhere, rightsTo } from './data.js';
import { ask } from './dialog.js';
import { h } from './dom.js';
import { button, card, name } from './parts.js';
import { count, number } from './status.js';

/** A backlog may span tenants, and the daemon takes only the part that the caller may. */
const steerButton = (label, route, text) => mayAnywhere('alerts') && button(label, () => ask(
  [`${label} the alerts for `, name(route), '?'],
  () => ({ body: h('p', text), confirm: label, danger: label === 'Dismiss' }),
  () => post(`/alerts/${label.toLowerCase()}`, JSON.stringify({ route }))));

/** Takes a notice's route. Alerts that only wait for it to answer need no help. */
export const alertButtons = ({ route, refused, gone }) => (refused > 0 || gone) && [
  steerButton('Dismiss', route, 'They are deleted, and nobody is told of them.'),
  steerButton('Resend', route, gone ? 'They go to the routes of the same service that match them now.' : 'Those that were refused are queued again.'),
];

function test() {
  let trials = [];
  ask('Test the routes?', () => ({
    confirm: 'Send',
    body: [h('p', 'A test alert goes down each route. On PagerDuty it opens an incident.'),
      trials.length > 0 && h('ul', { role: 'status' }, trials.map(trial => h('li', { key: trial.route }, h('strong', name(trial.route)), trial.delivered ? ' delivered' : cause(trial.answer))))],
  }), async () => {
    trials = (await post('/alerts/test')).routes;
    return false;
  });
}

/** Takes the overview's source. */
export function alertCard({ data }) {
  if (!data?.alerts.routes && !data?.alerts.backlogs?.length) return null;
  const undelivered = data.alerts.backlogs.reduce((sum, b) => sum + b.waiting + b.refused, 0);
  return card('Alerts', rightsTo('alerts').some(right => !right.tenant) && button('Test', test),
    h('p.empty', data.alerts.routes > 0 && `${count(data.alerts.routes, 'route')} · `, h('a', { href: '/alerts' }, `${number(undelivered)} undelivered`)));
}
