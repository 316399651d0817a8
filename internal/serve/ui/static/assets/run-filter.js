// The filters of the list of runs, as the address has them and as the daemon takes them.

import { go, here, param, params } from './address.js';
import { h } from './dom.js';
import { chip, name, searchBox } from './parts.js';
import { typedTime } from './time.js';

const NOTICES = { failed: 'Not made good', failing: 'With a failed job', overdue: 'Overdue', at_risk: 'At risk', approval: 'Needs approval', late: 'Ended late' };
/** The filters that only links set, with the words for each. */
const CHIPS = {
  workflow: value => ['Workflow ', name(value)], tenant: value => ['Tenant ', name(value)], backfill: value => `Backfill ${value}`,
  key: value => ['Key ', name(value)], revision: value => ['Revision ', name(value)], notice: value => NOTICES[value] ?? value,
};

const isDay = text => /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));
/** A day is one of the page's zone. */
const bound = (query, time) => isDay(param(query)) ? typedTime(`${param(query)}T${time}`) : param(query);

export const runFilter = () => ({
  ...Object.fromEntries(['status', 'search', ...Object.keys(CHIPS)].map(query => [query, param(query)])),
  param: params('param').filter(pair => pair.indexOf('=') > 0),
  since: bound('since', '00:00'), until: bound('until', '23:59:59.999'),
});

const change = changes => go(here({ ...changes, before: null }), { replace: true });
const without = (query, value) => ({ [query]: params(query).filter(other => other !== value), before: null });

const dayBox = (label, query) => !param(query) || isDay(param(query))
  ? h('label.check.muted', label, h('input', { type: 'date', name: query, value: param(query), max: '9999-12-31', oninput: event => change({ [query]: event.target.value }) }))
  : chip(`Remove the filter on ${query}`, without(query, param(query)), `${label} `, name(param(query)));

/** The box is for the first param. A link may have given more. */
function paramBox() {
  const [first = '', ...others] = params('param');
  return [
    h('input', {
      type: 'search', name: 'param', placeholder: 'Param: name=value', 'aria-label': 'Param, as name=value', value: first, autocapitalize: 'off', spellcheck: 'false',
      'aria-invalid': first && first.indexOf('=') < 1 && 'true', oninput: event => change({ param: [event.target.value, ...others] }),
    }),
    others.map(pair => chip(`Remove the filter on ${pair}`, without('param', pair), name(pair))),
  ];
}

export const runFilterBar = () => h('div.filters', { role: 'search' },
  searchBox('Workflow, key or revision', 'search', 'before'), paramBox(), dayBox('From', 'since'), dayBox('To', 'until'),
  Object.entries(CHIPS).map(([query, words]) => param(query) && chip(`Remove the filter on ${query}`, without(query, param(query)), words(param(query)))));
