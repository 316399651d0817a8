// Lists of jobs, the most urgent first.

import { here, offsetParam, param, params, withQuery } from './address.js';
import { get } from './api.js';
import { reuseNote } from './cache.js';
import { inRun, use } from './data.js';
import { h } from './dom.js';
import { jobAddress, MOST_TO_UNFOLD } from './groups.js';
import { panel } from './panel.js';
import { chip, empty, jobName, loaded, offsetPager, searchBox, table } from './parts.js';
import { inOrder, sortable } from './sort.js';
import { count, countsBar, countsInWords, jobBadge, mark, number, sentence, stateOf, STATUSES, statusOf, urgentFirst, words } from './status.js';
import { at, duration, reasonText } from './time.js';

const PAGE = 50;
/** A limit that every list of jobs or items is within. */
const MOST_JOBS = 200_000;
/** How much of an error a list has use for. */
const ERROR_START = 300;

/** Long errors end a report's page early. Of the later pages only their starts are kept. */
async function readAllPages(route, signal) {
  const report = await get(route, signal);
  while (report.next_offset) {
    const { jobs, next_offset: next } = await get(`${route}&offset=${report.next_offset}`, signal);
    for (const job of jobs) report.jobs.push({ ...job, error: job.error?.slice(0, ERROR_START) });
    report.next_offset = next;
  }
  return report;
}

/** The source of a run's report. With all, it has every job that the query matches. */
export const useReport = (name, id, { all, ...query }, options) => use(name,
  withQuery(`/runs/${id}/report`, all ? { ...query, limit: MOST_JOBS } : query), { when: inRun(id), read: all ? readAllPages : get, ...options });

function why(job) {
  if (job.reason) return h('span.muted', sentence(reasonText(job.reason)));
  if (job.error) return h('span.clip', { class: statusOf(job) === 'failed' ? 'cause' : 'muted' }, job.error.slice(0, ERROR_START));
  if (job.items) return h('span.muted', countsInWords(job.items));
  return reuseNote(job) || job.item_of && job.attempts > 1 && h('span.muted', `After ${count(job.attempts, 'attempt')}`);
}

const link = (job, address = jobAddress(job.name)) =>
  [h('a.name', { href: address }, jobName(job)), job.critical && [' ', h('small.key.critical', { title: 'On the critical path' }, 'critical')]];
const byName = job => job.name;
const took = ['Took', job => job.status && job.seconds && duration(job.seconds), 'figure', job => job.seconds];

const fullColumns = [
  ['Job', job => h('div.lead', h('span.narrow', mark(stateOf(job))), h('div', link(job), h('div.narrow', why(job)))), null, byName],
  ['Status', jobBadge, 'wide tight', job => STATUSES.indexOf(statusOf(job))],
  ['Why', why, 'wide fill'],
  ['Attempts', job => job.attempts || null, 'wide figure', job => job.attempts],
  ['Started', job => at(job.started_at), 'wide tight', job => job.started_at && Date.parse(job.started_at)],
  took,
];

/** Takes the function that says where a job leads, if that is not to its last attempt. */
export const brief = addressOf =>
  [['Job', job => h('div.lead', job.status && mark(stateOf(job)), h('div', link(job, addressOf?.(job)), h('div', why(job)))), 'fill', byName], took];
const briefColumns = brief();

/** Shows a page of jobs, which begins at the offset that the query has under that name. */
export function jobPage(jobs, total, query, columns = briefColumns) {
  if (!total) return empty('No job matches.');
  const offset = offsetOf(query, total);
  return [
    table(columns, jobs, job => ({ key: job.name, 'aria-current': job.name === param('job') && 'true' })),
    offsetPager(query, { offset, size: PAGE, shown: jobs.length, total }),
  ];
}

const offsetOf = (query, total) => Math.min(offsetParam(query), Math.max(total - 1, 0));
export const pageQuery = query => ({ offset: offsetParam(query), limit: PAGE });

/** The order that the address asks of the list whose offset has that name. */
export const orderOf = query => param(`${query}_sort`);
export const sortableBy = (query, columns = briefColumns) => sortable(columns, `${query}_sort`, query);

const sorted = new WeakMap();

/** Sorts, filters and pages jobs that have all been read. */
export function list(jobs, status, query, columns = briefColumns) {
  const order = orderOf(query), orders = sorted.get(jobs) ?? sorted.set(jobs, new Map()).get(jobs);
  if (!orders.has(order)) orders.set(order, inOrder(urgentFirst(jobs), columns, order));
  const chosen = orders.get(order).filter(job => !status || statusOf(job) === status);
  const offset = offsetOf(query, chosen.length);
  return jobPage(chosen.slice(offset, offset + PAGE), chosen.length, query, sortableBy(query, columns));
}

export const jobFilters = () => h('span.links',
  param('status') && chip('Show every status', { status: null, offset: null }, `Only ${words(param('status'))}`),
  searchBox('Find a job or item', 'search', 'offset'));

const listOf = (report, advice) => [
  list(report.jobs, param('status'), 'offset', fullColumns),
  report.next_offset && empty(`These are the ${number(report.jobs.length)} most urgent of ${count(report.matched, 'job')}. ${advice} covers them all.`),
];

/** The daemon does a search, which takes in items and their elements. */
export function jobTable(report) {
  const search = param('search').trim(), all = param('status') || orderOf('offset');
  if (!search) return listOf(report, 'A search, a filter or a sort');
  return loaded(useReport(`search ${report.id}`, report.id, { search, all }), found => listOf(found, 'A filter or a sort'));
}

export const groupPanel = node => panel(node.label,
  node.jobs.length <= MOST_TO_UNFOLD && h('a.button', { href: here({ unfold: [...params('unfold'), node.group], group: null }) }, 'Unfold'),
  h('p', count(node.jobs.length, 'job'), node.state && `: ${countsInWords(node.counts)}`), node.state && countsBar(node.counts),
  node.slowest && h('p', 'The slowest is ', h('a', { href: jobAddress(node.slowest.name) }, jobName(node.slowest)), `, at ${duration(node.slowest.seconds)}.`),
  list(node.jobs, '', 'among'));
