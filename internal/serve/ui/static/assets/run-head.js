// The top of a run's page: what it is, how far it has come, and what is wrong.

import { cancelButton } from './actions.js';
import { here, param, runAddress, withQuery } from './address.js';
import { answerButtons, question } from './approval.js';
import { cause, isStuck, notice } from './attention.js';
import { savings } from './cache.js';
import { use } from './data.js';
import { h } from './dom.js';
import { jobAddress } from './groups.js';
import { andMore, facts, fewInLine, jobName, name, runLink, workflowLink } from './parts.js';
import { deadlineBadge, paramPair, runBadge } from './runs.js';
import { startAgainButton } from './start.js';
import { awaitsApproval, badge, count, countInWords, countOf, countsBar, hasEnded, present, sentence } from './status.js';
import { retryButton } from './steer.js';
import { ago, at, briefSlot, duration, reasonText } from './time.js';

const SHOWN = 3;

export function eta({ eta: predicted }) {
  if (!predicted) return null;
  const title = predicted.note && sentence(predicted.note);
  if (predicted.awaits_approval) return h('span', { title, class: predicted.late && 'late' }, `${duration(Math.ceil(predicted.seconds_once_approved ?? 1))} once it is approved`);
  if (!predicted.at) return h('span.muted', { title }, 'Unknown');
  return h('span.eta', { title, class: predicted.late && 'late' }, at(predicted.at), ' ',
    h('span.muted', predicted.confidence === 'guess' ? '(a guess)' : `in ${duration(Math.ceil(predicted.seconds ?? 1))}`), predicted.late && ' late');
}

const jobLink = job => h('a.name', { href: jobAddress(job.name) }, jobName(job));
const troubles = new WeakMap();

const held = ({ workflow, interval, reason }) => notice('held', 'waiting', name(`This run ${reasonText(reason)}`), null,
  reason.lacks && h('a.button', { href: withQuery('/intervals', { workflow, until: interval?.end }) }, 'Show the intervals'));

function notices(report) {
  if (!troubles.has(report)) {
    troubles.set(report, [job => job.status === 'failed' && !job.tolerated, awaitsApproval, isStuck].map(wanted => report.jobs.filter(wanted)));
  }
  const [failed, approvals, stuck] = troubles.get(report);
  const all = [
    report.reason && held(report),
    failed.slice(0, SHOWN).map(job => notice(`failed ${job.name}`, 'failed',
      [jobLink(job), ' failed', job.attempts > 1 && ` after ${count(job.attempts, 'attempt')}`], cause(job.error),
      job.child_id ? h('a.button', { href: runAddress(job.child_id) }, 'Open the child run') : h('a.button', { href: jobAddress(job.name) }, 'Details'))),
    failed.length > SHOWN && h('li.notice.more', h('a', { href: here({ view: 'table', status: 'failed', offset: null }) }, `All ${count(countOf(report.counts, 'failed'), 'failed job')}`)),
    !failed.length && report.error && notice('error', report.status, sentence(report.error)),
    approvals.slice(0, SHOWN).map(job => notice(`approval ${job.name}`, 'approval', [jobLink(job), ` ${reasonText(job.reason)}`], question(job), answerButtons(report, job))),
    approvals.length > SHOWN && h('li.notice.more', andMore(approvals.length - SHOWN, 'that need approval', here({ view: 'table', status: 'waiting', offset: null }))),
    stuck.slice(0, 1).map(job => notice('stuck', 'warning', [jobLink(job), ` ${reasonText(job.reason)}`],
      andMore(stuck.length - 1, 'that cannot start', here({ view: 'table', status: 'waiting', offset: null })))),
  ].flat().filter(Boolean);
  return all.length > 0 && h('ul.card', all);
}

const tally = ({ counts }) => h('div.tally', countsBar(counts), h('span.links', present(counts).map(status => h('a', {
  key: status, href: here({ view: 'table', status: param('status') === status ? null : status, offset: null }), 'aria-current': param('status') === status && 'true',
}, badge(status, countInWords(counts, status))))));

/** The source of a run whose params keep their digits, as those of its report do not. */
export const useExactRun = id => use(`params ${id}`, `/runs/${id}`, { every: 600, exact: true });

/** It leads to the runs that share the key. */
function concurrencyKey({ id, workflow, concurrency_key: names }) {
  const params = names && useExactRun(id).data?.params, pairs = params && names.map(key => paramPair(key, params[key]));
  return pairs && h('a', { href: withQuery('/runs', { workflow, param: pairs }) }, name(pairs.join(', ').slice(0, 100)));
}

function artifactLinks({ jobs }) {
  const makers = jobs.filter(job => job.artifacts);
  return makers.length > 0 && fewInLine('artifacts', makers, SHOWN, job => h('a', { href: jobAddress(job.name) }, name(job.name)));
}

export const runHead = report => [
  h('header.head',
    h('h1', workflowLink(report.workflow), ' ', h('span.muted', `#${report.id}`)), runBadge(report), deadlineBadge(report),
    h('div.actions', startAgainButton(report), cancelButton(report), retryButton(report, 'primary'))),
  facts([
    ['Scheduled for', at(report.scheduled_at)], ['Queued', !report.started_at && ago(report.created_at)], ['Started', at(report.started_at)],
    ['Ended', at(report.finished_at)], [hasEnded(report) ? 'Took' : 'So far', report.seconds && duration(report.seconds)],
    ['Should end', eta(report)], ['Deadline', at(report.deadline_at)],
    ['Started by', report.parent_id ? ['run ', runLink(report.parent_id, report.parent_job)] : report.started_by && name(report.started_by)],
    ['Interval', report.interval && `${briefSlot(report.interval.start)} to ${briefSlot(report.interval.end)}`],
    ['Backfill', report.backfill_id && h('a', { href: withQuery('/runs', { backfill: report.backfill_id }) }, report.backfill_id)],
    ['Revision', report.revision && h('a', { href: '/revisions' }, name(report.revision))],
    ['Concurrency key', concurrencyKey(report)], ['Cache', savings(report)], ['Artifacts', artifactLinks(report)],
    ['Retried', report.retries && count(report.retries, 'time')], ['Key', report.key && name(report.key)], ['Tenant', report.tenant && name(report.tenant)],
  ]),
  report.eta?.note && !report.eta.awaits_approval && !report.reason && h('small.muted', `The end is ${report.eta.at ? 'a guess' : 'unknown'}: ${report.eta.note}.`),
  tally(report),
  notices(report),
];
