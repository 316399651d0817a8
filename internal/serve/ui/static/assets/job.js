// One job or item of a run: its attempts, error, log and output.

import { here, param, withQuery } from './address.js';
import { answerButtons, outputsAbove, question } from './approval.js';
import { artifacts } from './artifacts.js';
import { reuseFacts } from './cache.js';
import { inRun, use } from './data.js';
import { h } from './dom.js';
import { jobAddress } from './groups.js';
import { brief, jobPage, list, orderOf, pageQuery, sortableBy, useReport } from './job-list.js';
import { log } from './log.js';
import { panel } from './panel.js';
import { facts, fewInLine, loaded, name, output, runLink, searchBox, tabs } from './parts.js';
import { podFacts } from './pod.js';
import { awaitsApproval, count, countsBar, countsInWords, hasEnded, jobBadge, mark } from './status.js';
import { jobButtons, markFacts } from './steer.js';
import { ago, at, duration, reasonText } from './time.js';

const MOST_NEEDS = 8;
const MOST_ATTEMPTS = 12;

const section = (title, ...content) => h('section', { key: title }, h('h3', title), content);
const jobLink = job => h('a', { href: jobAddress(job) }, name(job));
const jobLinks = (key, names) => names && fewInLine(key, names, MOST_NEEDS, jobLink);

const itemSection = (counts, ...content) => section(count(counts.total, 'item'), h('p.muted', countsInWords(counts)), countsBar(counts), content);

/** The daemon pages the items, unless they are to be sorted. */
function items(run, job) {
  const sorts = !!orderOf('items');
  const query = { items_of: job.name, search: param('item'), ...sorts ? { all: true } : { urgent: true, ...pageQuery('items') } };
  return itemSection(job.items, job.items.total > 1 && searchBox('Find an item', 'item', 'items'),
    loaded(useReport(`items ${run.id} ${sorts} ${job.name}`, run.id, query),
      page => (page.matched > 0 || param('item')) && (sorts ? list(page.jobs, '', 'items') : jobPage(page.jobs, page.matched, 'items', sortableBy('items')))));
}

/** Of many attempts, those around the chosen one. The current one is no choice, so that the next is followed. */
function attemptTabs(history, chosen, current) {
  const from = Math.max(Math.min(history.indexOf(chosen ?? history.at(-1)) - MOST_ATTEMPTS / 2, history.length - MOST_ATTEMPTS), 0);
  const tab = (label, attempt) => [label, here({ attempt: attempt !== current && attempt.attempt, items: null }), attempt === chosen];
  return tabs('Attempts', [
    ...history.slice(from, from + MOST_ATTEMPTS).map(attempt => tab([mark(attempt.status), `${history.length < 5 ? 'Attempt ' : ''}${attempt.attempt}`], attempt)),
    ...current ? [] : [tab('Now')],
  ]);
}

const outputSection = made => output(made) && section('Output', output(made));
const cause = ({ error, status }) => error && h('pre.code', { class: status !== 'skipped' && 'error', tabindex: 0 }, error);
const hasLog = job => ['go', 'command'].includes(job.kind);

const timeFacts = shown =>
  [['Started', at(shown.started_at)], ['Ended', at(shown.finished_at)], [hasEnded(shown) ? 'Took' : 'So far', shown.seconds && duration(shown.seconds)]];
const placeFacts = shown => [
  ['Element', shown.element && name(shown.element)],
  ['Node', shown.node_id], ['Child run', shown.child_id && runLink(shown.child_id)],
  [shown.rejected ? 'Rejected by' : 'Approved by', shown.signalled_at && [name(shown.signalled_by), ', ', at(shown.signalled_at)]],
];
const graphFacts = job => [
  ['Item of', job.item_of && jobLink(job.item_of)], ['Needs', jobLinks('needs', job.needs)], ['Undoes', jobLinks('undoes', job.undoes)], ['Runs on', job.runs_on?.join(', ')],
];

/** An attempt that is over, and is not the one that the job's state comes from. */
function past(run, job, attempt) {
  const route = withQuery(`/runs/${run.id}/attempt`, { job: job.name, attempt: attempt.attempt, ...pageQuery('items') });
  const itemAddress = item => jobAddress(item.name, item.attempts);
  return [
    cause(attempt),
    facts([...timeFacts(attempt), ...placeFacts(attempt), ...graphFacts(job)]),
    hasLog(job) && log(run.id, job.name, attempt.attempt),
    loaded(use(`attempt ${run.id} ${attempt.attempt} ${job.name}`, route, { every: 600, exact: true }), made => [
      made.items?.total > 0 && itemSection(made.items, jobPage(made.jobs ?? [], made.items.total, 'items', brief(itemAddress))),
      outputSection(made),
    ]),
  ];
}

function present(run, job, attempt) {
  // A job's own error can differ from its last attempt's, as when it was cancelled while it waited to retry.
  const shown = { ...attempt, ...job };
  return [
    awaitsApproval(job) && outputsAbove(run, job.name),
    cause(shown),
    facts([
      ...timeFacts(shown),
      ['Should start', !job.started_at && at(job.predicted_start)], ['Should end', !awaitsApproval(job) && at(job.predicted_end)],
      ['Wait ends', ago(job.reason?.until)], ...podFacts(job),
      ...markFacts(job), ...reuseFacts(job), ...placeFacts(shown), ...graphFacts(job),
    ]),
    job.items?.total > 0 && items(run, job),
    attempt && !job.cached_from && hasLog(job) && log(run.id, job.name, attempt.attempt),
    outputSection(job),
    artifacts(run, job),
  ];
}

function details(run, job) {
  // A job that backs off still shows why. One that a retry of its run has cleared shows nothing old.
  const current = job.history.findLast(attempt => attempt.attempt === job.attempts
    && (job.started_at ? attempt.started_at === job.started_at : job.reason?.kind === 'retry'));
  const chosen = job.history.find(attempt => attempt.attempt === Number(param('attempt'))) ?? current;
  return [
    h('p', jobBadge(job), job.reason && h('span.muted', ` · ${reasonText(job.reason)}`)),
    question(job),
    job.history.some(attempt => attempt !== current) && attemptTabs(job.history, chosen, current),
    chosen === current ? present(run, job, current) : past(run, job, chosen),
  ];
}

export function jobPanel(run, jobName) {
  const source = use(`job ${run.id} ${jobName}`, withQuery(`/runs/${run.id}/job`, { name: jobName }),
    { when: inRun(run.id), rest: 0.25, every: hasEnded(run) ? 60 : 2, exact: true });
  const job = source.data;
  return panel(jobName, job && [awaitsApproval(job) && answerButtons(run, job), jobButtons(run, job)],
    loaded(source, () => details(run, job)));
}
