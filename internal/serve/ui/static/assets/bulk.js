// Cancelling or retrying all the runs that a filter matches. They are counted first, and only those are touched.

import { WHAT_CANCEL_DOES } from './actions.js';
import { withQuery } from './address.js';
import { get, post } from './api.js';
import { may, mayAnywhere } from './data.js';
import { ask } from './dialog.js';
import { h } from './dom.js';
import { redraw } from './frame.js';
import { button, name, runLink } from './parts.js';
import { count, number, sentence } from './status.js';

const BATCH = 200;

const ACTIONS = {
  cancel: { done: 'Cancelled', which: 'unfinished', text: WHAT_CANCEL_DOES },
  retry: { done: 'Retrying', which: 'failed', text: 'What failed in them runs again, with its current code. A run that a later one has made good is left out.' },
};

function askForAll(action, filter) {
  const { done, which, text } = ACTIONS[action], verb = sentence(action), outcome = { done: 0, left: [] };
  const tried = () => outcome.done + outcome.left.length;
  let matches, fault, begun = false;

  function view() {
    if (!matches) return { body: h('p', { role: 'status', class: fault ? 'problem' : 'muted' }, fault ?? 'Counting…') };
    const rest = matches.count - tried();
    return {
      confirm: rest > 0 && `${verb} ${count(rest, 'run')}`,
      danger: action === 'cancel',
      body: begun ? [
        h('p', { role: 'status' }, `${done} ${number(outcome.done)} of ${count(matches.count, 'run')}.`, outcome.left.length > 0 && ` ${number(outcome.left.length)} stayed as they were:`),
        outcome.left.length > 0 && h('ul.preview.padded', outcome.left.map(left => h('li', { key: left.run_id }, runLink(left.run_id), ` ${left.cause}`))),
      ] : [
        h('p', { role: 'status' }, h('strong', count(matches.count, `${filter.status || which} run`)),
          filter.workflow && [' of ', name(filter.workflow)], matches.count === 1 ? ' matches.' : ' match.',
          matches.more && ' These are the newest: repeat this for the rest.'),
        rest > 0 && h('p.muted', text),
      ],
    };
  }

  // Closing the dialog stops it between two batches.
  const dialog = ask(`${verb} all that match?`, view, async () => {
    for (begun = true; tried() < matches.count && dialog.open; redraw()) {
      const answer = await post(`/runs/${action}`, JSON.stringify({ runs: matches.runs.slice(tried(), tried() + BATCH) }));
      outcome.done += answer.done;
      outcome.left.push(...answer.left);
    }
    return outcome.left.length === 0;
  });
  get(withQuery('/runs/matches', { ...filter, action }), new AbortController().signal).then(found => matches = found, error => fault = error.message).then(redraw);
}

/** With no subject, it is there for whoever may do the action anywhere. */
export const bulkButton = (action, filter, subject) => (subject ? may(action, subject) : mayAnywhere(action))
  && button(`${sentence(action)} all`, () => askForAll(action, filter));
