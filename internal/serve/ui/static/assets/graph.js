// Draws the jobs of a run, or of a workflow, where they have no status.

import { here, params } from './address.js';
import { h } from './dom.js';
import { folded, nodeAddress, selectedNode } from './groups.js';
import { layOut } from './layout.js';
import { isNarrow, name } from './parts.js';
import { awaitsApproval, count, countOf, countsBar, countsInWords, mark, number, present, statusOf, words } from './status.js';
import { duration, reasonText } from './time.js';
import { viewport } from './viewport.js';

const NODE_HEIGHT = 50;
const HEAD = 7;
const LONGEST_LABEL = 28;
const ruler = new OffscreenCanvas(1, 1).getContext('2d');
ruler.font = `600 13px ${getComputedStyle(document.body).fontFamily}`;

/** Long names tend to differ at their ends. */
export function shorten(label) {
  const letters = [...label];
  if (letters.length <= LONGEST_LABEL) return label;
  const end = letters.slice(1 - LONGEST_LABEL).join('');
  return `…${end.replace(/^[^./]*[./](?=.{8})/, '')}`;
}

const lengthOf = text => ruler.measureText(text).width;
const widthOf = node => Math.min(Math.max(lengthOf(shorten(node.label)) + 48, node.slowest ? lengthOf(caption(node)) * 0.85 + 48 : 0, node.job ? 138 : 158), 310);

function caption({ job, counts, slowest }) {
  const tally = (of, noun) => {
    const [first] = present(of);
    if (!first) return count(of.total, noun);
    const some = countOf(of, first);
    return `${number(some)}${some < of.total ? ` of ${number(of.total)}` : ''} ${first === 'upstream_failed' ? 'not run' : words(first)}`;
  };
  if (!job) return [tally(counts, 'job'), slowest && `${shorten(slowest.name)} ${duration(slowest.seconds)}`].filter(Boolean).join(' · ');
  if (!job.status) return job.guessed ? words(job.kind) : `about ${duration(job.seconds)}`;
  if (awaitsApproval(job)) return 'needs approval';
  if (job.items?.total && (job.status !== 'succeeded' || !job.seconds)) return tally(job.items, 'item');
  if (job.cached_from) return 'reused';
  if (job.status === 'waiting') return job.reason && job.reason.kind !== 'upstream' ? `waits: ${words(job.reason.kind)}` : 'waiting';
  const took = job.seconds && duration(job.seconds), tries = job.attempts > 1 && `${job.attempts} tries`;
  const parts = job.status === 'succeeded' ? [job.items && count(job.items.total, 'item'), took, tries] : [words(statusOf(job)), !job.tolerated && (tries || took)];
  return parts.filter(Boolean).join(' · ') || 'succeeded';
}

function plan(nodes, downwards) {
  const sizeOf = node => downwards ? { along: NODE_HEIGHT, across: widthOf(node) } : { along: widthOf(node), across: NODE_HEIGHT };
  const { boxes, links, along, across } = layOut(nodes, sizeOf, { along: downwards ? 32 : 42, across: 16 });
  const xy = (a, b) => downwards ? [b, a] : [a, b];
  const point = (a, b) => xy(a, b).map(Math.round).join(' ');
  const curve = route => route.slice(1).map((to, i) => {
    const from = route[i], leaves = from.start + from.along, arrives = to.start - HEAD, bend = (leaves + arrives) / 2;
    return `${i ? 'L' : 'M'}${point(leaves, from.middle)}C${point(bend, from.middle)} ${point(bend, to.middle)} ${point(arrives, to.middle)}`;
  }).join('');
  const head = ({ start, middle }) => `M${point(start - HEAD, middle - 3)}L${point(start - 2, middle)}L${point(start - HEAD, middle + 3)}Z`;
  const styleOf = box => {
    const [left, top] = xy(box.start, box.middle - box.across / 2), [width, height] = xy(box.along, box.across);
    return { left: `${Math.round(left)}px`, top: `${Math.round(top)}px`, width: `${Math.round(width)}px`, height: `${Math.round(height)}px` };
  };
  const [width, height] = xy(along, across);
  return {
    downwards, size: { width, height }, styles: new Map([...boxes].map(([node, box]) => [node, styleOf(box)])),
    edges: links.map(route => ({ from: route[0].node, to: route.at(-1).node, line: curve(route), head: head(route.at(-1)) })),
  };
}

function drawNode(node, style, selected, sought) {
  const counts = node.job ? node.job.items : node.state && node.counts;
  const summary = [node.label, node.job ? reasonText(node.job.reason) ?? words(node.state ?? '') : countsInWords(node.counts), node.critical && 'on the critical path'];
  return h('a.node', {
    key: node.id, href: nodeAddress(node), style, title: summary.filter(Boolean).join('\n'), 'aria-current': node === selected && 'true',
    class: [node.state, (node.group || node.job.kind === 'for_each') && 'many', node.critical && 'critical', node === sought && 'sought'],
  }, node.state && mark(node.state), h('strong', name(shorten(node.label))), h('small', caption(node)), counts?.total > 0 && countsBar(counts));
}

export const foldLink = () => params('unfold').length > 0 && h('a', { href: here({ unfold: null }) }, 'Fold the groups');

const plans = new WeakMap();

export function graph(jobs) {
  const { nodes } = folded(jobs), downwards = isNarrow();
  if (plans.get(nodes)?.downwards !== downwards) plans.set(nodes, plan(nodes, downwards));
  const { size, styles, edges } = plans.get(nodes), selected = selectedNode(jobs);
  const critical = nodes.filter(node => node.critical), nextCritical = new Map(critical.map((node, i) => [node, critical[i + 1]]));
  const sought = selected || ['failed', 'approval', 'running'].map(state => nodes.find(node => node.state === state)).find(Boolean) || critical[0];
  const lines = (kind, wanted) => h('g', { class: kind },
    ['line', 'head'].map(part => h('path', { class: `${part}s`, d: edges.filter(wanted).map(edge => edge[part]).join('') })));
  return viewport(size, [
    h('svg.edges', { ...size, 'aria-hidden': 'true' },
      lines('plain', () => true),
      lines('critical', edge => nextCritical.get(edge.from) === edge.to),
      lines('chosen', edge => edge.from === selected || edge.to === selected)),
    nodes.map(node => drawNode(node, styles.get(node), selected, sought)),
  ], selected?.id ?? '', [
    critical.length > 1 && h('span.key.critical', 'Critical path'),
    nodes.some(node => node.group) && h('span', `${count(jobs.length, 'job')}, folded into groups. Choose one to open it.`),
    foldLink(),
  ]);
}
