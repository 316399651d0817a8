import { pauseButton } from './actions.js';
import { activity } from './activity.js';
import { here, param, withQuery } from './address.js';
import { path } from './api.js';
import { backfillButton } from './backfill.js';
import { backfillsCard } from './backfills.js';
import { inWorkflow, use } from './data.js';
import { h } from './dom.js';
import { failedEdit, failedFilesCard } from './files.js';
import { graph } from './graph.js';
import { grid } from './grid.js';
import { NO_SELECTION, selectedGroup } from './groups.js';
import { groupPanel } from './job-list.js';
import { panel } from './panel.js';
import { card, empty, facts, loaded, name, tabs } from './parts.js';
import { startButton } from './start.js';
import { badge, count, number, sentence } from './status.js';
import { ago, at, duration, secondsSince } from './time.js';
import { triggersCard } from './triggers.js';
import { nextFire } from './workflows.js';

const passedOver = span => h('li.muted', { key: span.first_at }, `Passed over ${count(span.slots, 'slot')}, `, at(span.first_at),
  span.slots > 1 && [' to ', at(span.last_at)], `: ${span.reason}`);

const schedule = state => h('li.schedule', { key: state.id },
  h('p', h('strong', sentence(state.description)), ' ', h('code', state.expression)),
  facts([['Last slot', at(state.last_at)],
    ['Next slot', state.next_at && [at(state.next_at), ' (', state.paused ? 'paused' : ago(state.next_at), ')']]]),
  h('ul', state.passed_over.map(passedOver)));

const definition = job => panel(job.name, null, facts([
  ['Kind', job.kind], ['Target', job.target && name(job.target)], ['For each of', job.for_each && name(job.for_each)], ['Runs when', job.when],
  ['Pool', job.pool && name(job.pool)], ['Should take', !job.guessed && duration(job.seconds)], ['Needs', job.needs && count(job.needs.length, 'job')],
]));

const WHEN_FULL = { queue: 'others wait', skip: 'others are skipped', replace: 'a new one replaces the oldest' };

const limit = ({ limit: runs, key, when_full: whenFull = 'queue' }) =>
  [`${count(runs, 'run')} at once`, key && [' for each ', name(key.join(' and '))], `; ${WHEN_FULL[whenFull]}`];

function graphView(workflow) {
  const source = use(`graph ${workflow}`, path`/workflows/${workflow}/graph`, { every: 60 });
  const jobs = source.data?.jobs ?? [], job = jobs.find(job => job.name === param('job')), group = source.data && selectedGroup(jobs);
  return [loaded(source, () => graph(jobs)), job ? definition(job) : group && groupPanel(group)];
}

const VIEWS = {
  history: workflow => [grid(workflow)],
  graph: graphView,
  activity: workflow => [activity({ workflow }, inWorkflow(workflow))],
};

function content(workflow) {
  const view = Object.hasOwn(VIEWS, param('view')) ? param('view') : 'history';
  const [main, side] = VIEWS[view](workflow.name);
  const tab = (label, key) => [label, here({ view: key, ...NO_SELECTION }), view === key];
  return h('div.split', h('div.stack',
    h('header.head',
      h('h1', name(workflow.name)), workflow.paused && badge('paused'), !workflow.registered && badge('warning', 'No node has it now'),
      h('div.actions', backfillButton(workflow), pauseButton(workflow), startButton(workflow))),
    workflow.description && h('p', workflow.description),
    failedEdit(workflow.failed_edit),
    facts([
      ['Jobs', number(workflow.jobs)], ['Last run', ago(workflow.last_run?.started_at)], ['Next run', nextFire(workflow)],
      ['Deadline', workflow.deadline_seconds && duration(workflow.deadline_seconds)],
      ['Timeout', workflow.timeout_seconds && duration(workflow.timeout_seconds)], ['Tenant', workflow.tenant && name(workflow.tenant)],
      ['Concurrency', workflow.concurrency && limit(workflow.concurrency)],
    ]),
    h('section.card', h('header',
      tabs('Views', [tab('History', 'history'), tab('Graph', 'graph'), tab('Activity', 'activity')]),
      h('a', { href: withQuery('/runs', { workflow: workflow.name }) }, 'All its runs')), main),
    backfillsCard(workflow.name),
    triggersCard(workflow),
    (workflow.scheduled || !workflow.triggers) && card('Schedules',
      workflow.slot_zone && h('a', { href: withQuery('/intervals', { workflow: workflow.name }) }, 'Its intervals'),
      workflow.schedules.length ? h('ul', workflow.schedules.map(schedule)) : empty('It runs only when it is started.')),
  ), side);
}

/** A slot that is passed over causes no event. */
const untilNextSlot = ({ schedules }) => Math.max(Math.min(10, ...schedules.filter(state => state.next_at).map(state => -secondsSince(state.next_at))), 0.5);

export function workflowPage(workflow) {
  const source = use(`workflow ${workflow}`, path`/workflows/${workflow}`,
    { when: change => change.runStatus && change.workflows.has(workflow), every: untilNextSlot, exact: true });
  return { title: workflow, content: [loaded(source, content), (source.error?.status === 404 || source.data?.registered === false) && failedFilesCard(workflow)] };
}
