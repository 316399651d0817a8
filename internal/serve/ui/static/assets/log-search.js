// Looks for text in all of a run's logs, of which a job's panel holds only the end.

import { here, offsetParam, param, withQuery } from './address.js';
import { inRun, use } from './data.js';
import { h } from './dom.js';
import { jobAddress, NO_SELECTION } from './groups.js';
import { tidy } from './log.js';
import { chip, empty, jobName, loaded, name, offsetPager, searchBox } from './parts.js';

const PAGE = 100;

export const logSearchAddress = job => here({ view: 'logs', within: job, ...NO_SELECTION, offset: null });

export const logFilters = () => h('span.links',
  param('within') && chip('Search every job', { within: null, offset: null }, 'Only ', name(param('within'))),
  searchBox('Find in the logs', 'text', 'offset'));

function marked(line, text) {
  const parts = line.split(new RegExp(`(${text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&')})`, 'iu'));
  return parts.map((part, i) => i % 2 ? h('mark', part) : part);
}

/** Draws the lines of one attempt. */
const found = text => lines => {
  const [{ job, element, attempt }] = lines;
  return h('li.found', { key: `${attempt} ${job}` },
    h('a.name', { href: jobAddress(job, attempt) }, jobName({ name: job, element })), attempt > 1 && h('small.muted', ` attempt ${attempt}`),
    lines.map(line => h('pre', { key: line.number }, h('span.muted', { title: 'Line' }, line.number), h('span', marked(tidy(line.text), text)))));
};

export function logSearch(run) {
  const text = param('text'), offset = offsetParam('offset');
  if (!text) return empty('Type some text to find it in what this run’s jobs have logged.');
  const route = withQuery(`/runs/${run.id}/logs/search`, { text, job: param('within'), offset, limit: PAGE });
  return loaded(use(`found ${run.id}`, route, { when: inRun(run.id), rest: 2 }), ({ lines, total }) => total ? [
    h('ul', [...Map.groupBy(lines, line => `${line.attempt} ${line.job}`).values()].map(found(text))),
    offsetPager('offset', { offset, size: PAGE, shown: lines.length, total, noun: 'line' }),
  ] : empty('No line has that text.'));
}
