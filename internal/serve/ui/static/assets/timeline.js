// When each job or group ran, and when the rest should.

import { param } from './address.js';
import { h } from './dom.js';
import { foldLink, shorten } from './graph.js';
import { folded, nodeAddress, selectedNode } from './groups.js';
import { empty, isNarrow, name } from './parts.js';
import { hasEnded, mark, number, stateOf } from './status.js';
import { duration, moment } from './time.js';

const MOST_STANDOUTS = 3;
const STEPS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200];

/** Date.parse drops microseconds, which are all that some jobs take. */
const parse = time => Date.parse(time) + Number(`0.${time.match(/\.\d{3}(\d+)/)?.[1] ?? 0}`);
const widen = (span, from, to) => [Math.min(span?.[0] ?? from, from), Math.max(span?.[1] ?? to, to)];

/** Joins the spans that overlap or nearly do. */
function joined(spans, gap) {
  const all = [];
  for (const [from, to] of spans.toSorted((a, b) => a[0] - b[0])) {
    if (all.length && from <= all.at(-1)[1] + gap) all.at(-1)[1] = Math.max(all.at(-1)[1], to);
    else all.push([from, to]);
  }
  return all;
}

/** Its stretches are when one of its jobs ran, so that the wait for a retry is left out. */
function rowOf(node, now) {
  let future;
  const ran = node.jobs.filter(job => job.started_at).map(job => [parse(job.started_at), job.finished_at ? parse(job.finished_at) : now]);
  for (const job of node.jobs) if (job.predicted_end) future = widen(future, Math.max(parse(job.predicted_start), now), parse(job.predicted_end));
  const stretches = joined(ran, 0), past = stretches.length > 0 && [stretches[0][0], stretches.at(-1)[1]];
  const seconds = stretches.reduce((sum, [from, to]) => sum + to - from, 0) / 1000;
  return { node, stretches, past, seconds, future, begins: (past || future)?.[0] ?? Number.MAX_VALUE };
}

/** A group's row is followed by one for its slowest job, and for those on the critical path if they are few. */
function standouts({ node }, now) {
  const critical = node.group ? node.jobs.filter(job => job.critical) : [];
  return [...new Set([node.slowest, ...critical.length <= MOST_STANDOUTS ? critical : []])].filter(Boolean)
    .map(job => rowOf({ id: `member ${job.name}`, job, jobs: [job], label: job.name, state: stateOf(job), critical: job.critical, member: true }, now));
}

const rowsOf = new WeakMap();

export function timeline(report) {
  const { nodes } = folded(report.jobs), now = parse(report.as_of), selected = selectedNode(report.jobs);
  if (!rowsOf.has(nodes)) rowsOf.set(nodes, nodes.map(node => rowOf(node, now)).sort((a, b) => a.begins - b.begins).flatMap(row => [row, ...standouts(row, now)]));
  const rows = rowsOf.get(nodes), spans = rows.flatMap(row => [row.past, row.future]).filter(Boolean);
  if (!spans.length) return empty('No job has started.');

  const [start, last] = spans.reduce((all, span) => widen(all, ...span), hasEnded(report) ? null : [now, now]);
  const length = Math.max(last - start, 1) * 1.03, percent = time => `${((time - start) / length * 100).toFixed(2)}%`;
  const roughStep = length / 1000 / (isNarrow() ? 3 : 7);
  const step = STEPS.find(seconds => seconds >= roughStep) ?? Math.ceil(roughStep / 86_400) * 86_400;
  const ticks = Array.from({ length: Math.ceil(length * 0.94 / 1000 / step) }, (_, i) => i * step);
  const moments = [['Now', !hasEnded(report) && report.as_of], ['ETA', report.eta?.at], ['Deadline', report.deadline_at]]
    .filter(([, time]) => time && parse(time) >= start && parse(time) <= start + length);
  const bar = (span, kind) => span && h('span.span', {
    key: kind === 'predicted', class: kind, title: `${moment(span[0])} to ${moment(span[1])}`,
    style: { left: percent(span[0]), width: percent(start + span[1] - span[0]) },
  });

  return [
    h('div.timeline',
      h('div.scale', ticks.map(seconds => h('span.tick', { style: { left: percent(start + seconds * 1000) } }, seconds ? `+${duration(seconds)}` : moment(start))),
        moments.map(([label, time]) => h('span.moment', { key: label, class: label.toLowerCase(), style: { left: percent(parse(time)) } },
          h('span', label, label !== 'Now' && ` ${moment(time)}`)))),
      rows.map(({ node, stretches, past, seconds, future }) => h('a.lane', {
        key: node.id, href: nodeAddress(node), class: [node.state, node.critical && 'critical', node.member && 'member'],
        'aria-current': (node.member ? node.label === param('job') : node === selected) && 'true',
      },
      h('span.lead', { title: node.label }, mark(node.state), h('span.clip', name(shorten(node.label)), node.group && h('span.muted', ` ×${number(node.jobs.length)}`))),
      h('span.track', joined(stretches, length / 200).map(span => bar(span, 'actual')), bar(future, 'predicted')),
      h('span.figure.muted', past ? duration(seconds) : future && `~${duration((future[1] - future[0]) / 1000)}`)))),
    h('footer.legend', h('span.key.critical', 'Critical path'), !hasEnded(report) && h('span.key.predicted', 'Predicted'), foldLink()),
  ];
}
