import { action } from './actions.js';
import { go, withQuery } from './address.js';
import { path, post } from './api.js';
import { noCacheBox } from './cache.js';
import { ask, field } from './dialog.js';
import { h } from './dom.js';
import { paramForm, withParams } from './params.js';
import { empty, name, table } from './parts.js';
import { badge, count, number } from './status.js';
import { slotAsTyped } from './time.js';

const SHOWN = 200;
const starting = slots => slots.filter(slot => slot.start).length;

const slotColumns = [
  ['Slot', slot => slotAsTyped(slot.at), 'tight'],
  ['Run', slot => slot.status || slot.was ? badge(slot.status ?? slot.was) : h('span.muted', 'New')],
  ['Backfill', slot => slot.start ? 'Starts' : h('span.muted', 'Left alone')],
];

const workflowColumns = [
  ['Workflow', slots => name(slots[0].workflow)],
  ['Slots', slots => [slotAsTyped(slots[0].at), slots.length > 1 && h('div', `to ${slotAsTyped(slots.at(-1).at)}`)]],
  ['Starts', slots => number(starting(slots)), 'figure'],
  ['Left alone', slots => number(slots.length - starting(slots)), 'wide figure'],
];

/** A short plan for one workflow lists its slots. Any other has a line for each workflow. */
function preview(slots) {
  if (!slots.length) return h('div', { role: 'status' }, empty('The schedule has no slots in that range.'));
  const workflows = [...Map.groupBy(slots, slot => slot.workflow).values()];
  return h('div.preview', { role: 'status' }, workflows.length === 1 && slots.length <= SHOWN
    ? table(slotColumns, slots, () => ({})) : table(workflowColumns, workflows, () => ({})));
}

const WHICH = [['', 'Those with no successful run of their own'], ['repair', 'Those that are missing, failed or stale'], ['rerun', 'All, even those that succeeded']];

/** Nothing starts until the dry run of just what is in the form has been shown. Returns the dialog. */
function askToBackfill(workflow, zone, { params = [], from, to, which, downstream }) {
  let slots = null;
  const form = paramForm(params, { blank: 'As scheduled' });
  const starts = () => slots && starting(slots);
  const time = (label, key, value) => field(label, h('input', { name: key, value, required: true, placeholder: 'YYYY-MM-DD', autocomplete: 'off' }), null, `body.${key}`);
  const controls = () => [
    h('div.fields', { class: from && 'exact' }, time('From', 'from', from), time('To', 'to', to),
      field('Runs at once', h('input', { name: 'parallel', type: 'number', min: 1, value: 1, required: true }))),
    h('p.muted', `Both ends are included. Give a date, or a date and a time, in its schedule’s zone, ${zone}.`),
    field('Slots to run', h('select', { name: 'which' }, WHICH.map(([value, text]) => h('option', { value, selected: value === which }, text)))),
    h('label.check', h('input', { type: 'checkbox', name: 'downstream', checked: downstream }), 'Then all that depends on them, in any workflow'),
    noCacheBox(),
    params.length > 0 && h('details', h('summary', 'Params'), form.view()),
  ];
  return ask(['Backfill ', name(workflow)], () => ({
    confirm: starts() ? `Start ${count(starts(), 'run')}` : 'Preview',
    body: [controls(), slots && preview(slots)],
  }), async fields => {
    const request = {
      from: fields.get('from'), to: fields.get('to'), parallel: Number(fields.get('parallel')), dry_run: !starts(),
      repair: fields.get('which') === 'repair', rerun: fields.get('which') === 'rerun', downstream: fields.has('downstream'), no_cache: fields.has('no-cache'),
    };
    const answer = await post(path`/workflows/${workflow}/backfill`, withParams(form.json(fields), request));
    // A repair is watched in the strip that it was asked from.
    if (!request.dry_run) return from || go(withQuery('/runs', { backfill: answer.id }));
    slots = answer.slots ?? [];
    return false;
  }, () => { slots = null; });
}

export const backfillButton = workflow => workflow.slot_zone
  && action('backfill', workflow, 'Backfill', () => askToBackfill(workflow.name, workflow.slot_zone, { params: workflow.params }));

/** Opens on the plan that repairs some slots, which are in order, and all that depends on them. */
export const repairButton = (workflow, slots) => slots.length > 0 && action('backfill', workflow, 'Repair', () =>
  askToBackfill(workflow.name, workflow.strips[0].timezone, { from: slots[0].at, to: slots.at(-1).at, which: 'repair', downstream: true })
    .querySelector('form').requestSubmit());
