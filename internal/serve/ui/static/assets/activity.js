import { withQuery } from './address.js';
import { use } from './data.js';
import { h } from './dom.js';
import { empty, loaded, name, runLink, table } from './parts.js';
import { at } from './time.js';

const columns = [
  ['When', entry => at(entry.at), 'tight'],
  ['Who', entry => name(entry.actor), 'tight'],
  ['Did', entry => [entry.action, ' ', entry.run_id && runLink(entry.run_id), ' ', h('span.muted', name(entry.detail))]],
];

/** The latest things that people did to the run or workflow that filter names. */
export const activity = (filter, when) => loaded(use(`audit ${location.pathname}`, withQuery('/audit', filter), { when }), ({ entries }) =>
  entries.length ? table(columns, entries, entry => ({ key: entry.id })) : empty('Nobody has stepped in.'));
