// Small parts that several pages share.

import { go, here, param, params, runAddress, workflowAddress } from './address.js';
import { h } from './dom.js';
import { enter } from './focus.js';
import { count, number } from './status.js';

/** Whether the style sheets lay the page out for a phone. */
export const isNarrow = () => innerWidth < 720;

/** A user's name for something, which may be written right to left. */
export const name = text => h('bdi', text);
/** A job's name, and an item's with its element. */
export const jobName = job => [name(job.name), job.element && [' ', h('bdi.element', { title: job.element }, job.element)]];
export const workflowLink = workflow => h('a.name', { href: workflowAddress(workflow) }, name(workflow));
export const runLink = (id, job) => h('a', { href: runAddress(id, job) }, `#${id}`);
export const runTitle = (workflow, id, job) =>
  h('a.name', { href: runAddress(id, job) }, name(workflow), ' ', h('span.muted', `#${id}`));

export const button = (label, onclick, kind) => h('button', { key: label, type: 'button', class: kind, onclick }, label);
export const empty = (...text) => h('p.empty', text);
/** A JSON value as a person would type it, which for text is without quotes. */
export const asTyped = value => typeof value === 'string' ? value : JSON.stringify(value);

export const json = value => h('pre.code', { tabindex: 0 }, JSON.stringify(value, null, 2));

const outputs = new WeakMap();

/** The output of a job or an attempt, or nothing if it has none. */
export function output(made) {
  if (made.output === undefined) return made.output_size > 0 && h('p.muted', `Its ${count(made.output_size, 'byte')} are too many to show.`);
  if (!outputs.has(made)) outputs.set(made, made.output !== null && json(made.output));
  return outputs.get(made);
}

export const card = (title, aside, ...content) =>
  h('section.card', { key: title, 'aria-label': title }, h('header', h('h2', title), aside), content);

/** Shows what view makes of a source's data, or else why there is none. */
export function loaded(source, view) {
  if (source.data) return view(source.data);
  return source.error ? h('p.empty.problem', { role: 'alert' }, source.error.message) : h('p.empty.loading', 'Loading…');
}

/** A column is [heading, cell(row), class]. The class "wide" is left out on a phone. */
export const table = (columns, rows, attributesOf) => h('div.scroll', h('table',
  h('thead', h('tr', columns.map(([heading, , kind]) => h('th', { scope: 'col', class: kind }, [heading])))),
  h('tbody', rows.map(row => h('tr', attributesOf(row), columns.map(([, cell, kind]) => h('td', { class: kind }, [cell(row)])))))));

/** Takes [label, value] pairs, and leaves out those with no value. */
export const facts = pairs => h('dl.facts', pairs.filter(([, value]) => value)
  .map(([label, value]) => h('div', { key: label }, h('dt', label), h('dd', value))));

/** Takes [label, address, current] triples. */
export const tabs = (label, links) => h('nav.tabs', { 'aria-label': label },
  links.map(([text, href, current], key) => h('a', { key, href, 'aria-current': current && 'true' }, text)));

/** Says how many a list has left out, and leads to them. What they are follows the number, as in "And 3 more runs". */
export const andMore = (left, what, href) => left > 0 && h('a', { href }, `And ${number(left)} more ${what}`.trim());

/** Returns the first few of a list, and the link that shows the rest in place. The key tells the page's lists apart. */
export function firstFew(key, all, most, what = '') {
  const shown = params('all').includes(key) ? all : all.slice(0, most);
  return [shown, andMore(all.length - shown.length, what, here({ all: [...params('all'), key] }))];
}

/** Draws the first few of a list in a line, with commas between them and then the link to the rest. */
export function fewInLine(key, all, most, draw) {
  const [shown, more] = firstFew(key, all, most);
  return [shown.map((one, i) => [i > 0 && ', ', draw(one)]), more && ['. ', more]];
}

/** The next page is read from its top, by eye or by keyboard. */
function toTopOfList({ currentTarget }) {
  const list = currentTarget.closest('section, aside');
  if (list.getBoundingClientRect().top < Math.max(list.closest('aside')?.getBoundingClientRect().top ?? 0, 0)) list.scrollIntoView();
  list.scrollTop = 0;
  enter(list);
}

/** Takes [label, address] pairs. One with no address is left out. It goes in the section that it pages. */
export const pager = (links, note) => links.some(([, href]) => href) && h('nav.pager', { 'aria-label': 'Pages' },
  h('span.muted', note), links.map(([label, href]) => href && h('a.button', { key: label, href, onclick: toTopOfList }, label)));

/**
 * The pager of a list whose page, of that size, begins at an offset which the query's value of that name holds.
 * It says which entries are shown, as in "51–70 of 70". A noun, if there is one, follows the total.
 */
export const offsetPager = (query, { offset, size, shown, total, noun }) => pager(
  [['Previous', offset > 0 && here({ [query]: Math.max(offset - size, 0) })], ['Next', offset + size < total && here({ [query]: offset + size })]],
  shown > 0 && `${number(offset + 1)}–${number(offset + shown)} of ${noun ? count(total, noun) : number(total)}`);

/** The pager of a list that has its newest first, and goes on from the query's value of that name. */
export const olderPager = (query, next) => pager([['Newest', param(query) && here({ [query]: null })], ['Older', next && here({ [query]: next })]]);

/** Shows that a filter is on, and leads to the page without it. Its changes are those that turn it off. */
export const chip = (title, changes, ...text) => h('a.button', { key: title, title, href: here(changes) }, text, ' ×');

/** A box whose text is the query's value of that name. Typing also clears the value that pages the list. */
export const searchBox = (label, query, paging, list) => h('input', {
  list, type: 'search', placeholder: label, 'aria-label': label, value: param(query), autocapitalize: 'off', spellcheck: 'false',
  oninput: event => go(here({ [query]: event.target.value, [paging]: null }), { replace: true }),
});
