// Workflows as a graph, each with its slots as a strip.

import { here, offsetParam, param, withQuery, workflowAddress } from './address.js';
import { repairButton } from './backfill.js';
import { backfillsCard } from './backfills.js';
import { anyRun, use, useCaller } from './data.js';
import { h } from './dom.js';
import { lineage } from './lineage.js';
import { andMore, chip, empty, fewInLine, isNarrow, loaded, name, pager, searchBox, workflowLink } from './parts.js';
import { count, number } from './status.js';
import { legend, needsRepair, strip, troubles } from './strip.js';
import { inFull } from './time.js';

const NAMED = 4;

const intervalsLink = workflow => h('a', { href: withQuery('/intervals', { workflow, until: param('until') }) }, name(workflow));
const comesAfter = ({ name: workflow, after }) => after && h('small.muted', 'after ', fewInLine(`after ${workflow}`, after, NAMED, intervalsLink));

function row(workflow, edges) {
  const slots = workflow.strips.flatMap(strip => strip.slots).sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
  return h('li.flow', { key: workflow.name, 'aria-current': workflow.name === param('workflow') && 'true' }, edges, h('div.parts',
    h('div.who', h('div', workflowLink(workflow.name)), comesAfter(workflow)),
    h('div.strips', workflow.strips.map((one, i) => strip(workflow.name, one, i)),
      !workflow.strips.length && h('p.muted', 'It has no slots.'),
      workflow.more_strips && andMore(workflow.more_strips, 'schedules', workflowAddress(workflow.name))),
    h('div.upshot', h('small', troubles(slots)), repairButton(workflow, slots.filter(needsRepair)))));
}

// Thousands of cells are described once for each answer and choice, not once a second.
const drawn = new WeakMap();

function rows(list, narrow) {
  const key = JSON.stringify([location.search, narrow, useCaller()]);
  if (drawn.get(list)?.key !== key) {
    const edges = lineage(list.workflows, narrow ? 3 : 8);
    drawn.set(list, { key, rows: h('ul.flows', list.workflows.map((workflow, i) => row(workflow, edges[i]))) });
  }
  return drawn.get(list).rows;
}

export function intervalsPage() {
  const filter = { workflow: param('workflow'), search: param('search').trim(), until: param('until') };
  const offset = offsetParam('offset'), narrow = isNarrow();
  const source = use('intervals', withQuery('/intervals', { ...filter, offset, slots: narrow ? 12 : 30 }), { when: anyRun, rest: 1, every: 10 });
  const without = (key, title, ...text) => filter[key] && chip(title, { [key]: null, offset: null, slot: null }, text);
  return {
    title: 'Intervals',
    content: [
      h('h1', 'Intervals'),
      h('section.card',
        h('header', searchBox('Find a workflow', 'search', 'offset'), (filter.workflow || filter.until) && h('span.links',
          without('workflow', 'Show every workflow', 'Linked to ', name(filter.workflow)),
          without('until', 'Show the latest slots', 'Until ', /T.*Z$/.test(filter.until) && Date.parse(filter.until) ? inFull(filter.until) : filter.until))),
        loaded(source, list => !list.workflows.length ? empty(filter.search || offset ? 'No workflow matches.' : 'No workflow has a schedule.') : [
          rows(list, narrow), legend,
          pager([['First', offset > 0 && here({ offset: null })], ['Next', list.next_offset && here({ offset: list.next_offset })]],
            `${number(offset + 1)}–${number(offset + list.workflows.length)} of ${count(list.matched, 'workflow')}`),
        ])),
      backfillsCard(filter.workflow),
    ],
  };
}
