import { here, param } from './address.js';
import { h } from './dom.js';
import { borrowFocus } from './focus.js';
import { NO_SELECTION, WITHIN_JOB } from './groups.js';
import { name } from './parts.js';

/** The details of what is selected, beside the page or, on a phone, over it. */
export const panel = (title, buttons, ...content) => h('aside.card.panel', { tabindex: -1, 'aria-label': 'Selection', mounted: borrowFocus },
  h('header', h('h2', name(title)), h('div.actions', buttons,
    param('job') && param('group') && h('a.button', { href: here({ job: null, ...WITHIN_JOB }) }, 'Back'),
    h('a.button', { href: here(NO_SELECTION), 'aria-label': 'Close', title: 'Close (Esc)' }, '×'))),
  h('div.body', { key: title }, content));
