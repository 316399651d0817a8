// The address holds every filter and selection, so that any view can be linked to.

import { redraw } from './frame.js';
import { pagePath, ROOT, rooted } from './root.js';

/** Adds to a path the values that are not empty. An array repeats its name. */
export function withQuery(path, values = {}) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().filter(Boolean).map(v => [name, v]));
  return pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path;
}

export const params = name => new URLSearchParams(location.search).getAll(name);
export const param = name => params(name)[0] ?? '';
/** Where a page of a list begins. */
export const offsetParam = name => Math.max(parseInt(param(name)) || 0, 0);

/** Returns this page's address with some of its query changed. */
export function here(changes) {
  const names = [...new URLSearchParams(location.search).keys()];
  return withQuery(pagePath(), { ...Object.fromEntries(names.map(name => [name, params(name)])), ...changes });
}

/** Browsers resolve "." and ".." in a path, however they are encoded. */
export const fitsPath = name => name !== '.' && name !== '..';

export const runAddress = (id, job) => withQuery(`/runs/${id}`, { job });
export const workflowAddress = name => fitsPath(name) ? `/workflows/${encodeURIComponent(name)}` : withQuery('/runs', { workflow: name });

export function go(address, { replace = false } = {}) {
  const from = location.pathname;
  history[replace ? 'replaceState' : 'pushState'](null, '', rooted(address));
  if (location.pathname !== from) {
    scrollTo(0, 0);
    document.querySelector('main').focus({ preventScroll: true });
  }
  moved();
}

/** A dialog was about the view that has been left. */
function moved() {
  document.querySelector('dialog[open]')?.close();
  redraw();
}

addEventListener('popstate', moved);
addEventListener('click', event => {
  const link = event.target.closest('a[href^="/"]:not([target], [download])');
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.getAttribute('href').slice(ROOT.length));
});
