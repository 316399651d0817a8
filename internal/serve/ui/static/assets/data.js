// What a page reads from the API, kept fresh for as long as the page uses it.

import { get } from './api.js';
import { kept, pause, redraw } from './frame.js';

const sources = new Set();

class Source {
  /** The last answer. It is for an earlier route until the first read of a new one ends. */
  data;
  error;
  #route;
  #answered;
  #reading;
  #stale;
  #wake;

  constructor(life) {
    sources.add(this);
    life.addEventListener('abort', () => {
      sources.delete(this);
      this.#reading.abort();
    });
  }

  aim(route, options) {
    this.options = options;
    if (route === this.#route) return;
    this.#route = route;
    this.restart();
  }

  markStale() {
    this.#stale = true;
    this.#wake?.();
  }

  async restart() {
    this.#reading?.abort();
    const { signal } = this.#reading = new AbortController();
    while (!signal.aborted) {
      const began = performance.now();
      this.#stale = false;
      const outcome = await this.options.read(this.#route, signal, this.options.exact).then(data => ({ data }), error => ({ error }));
      if (signal.aborted) return;
      this.#take(outcome);
      // However fast things change, an answer that is costly to make is asked for seldom.
      await pause(Math.max(this.options.rest * 1000, this.error ? 0 : 3 * (performance.now() - began)));
      if (!this.#stale && !signal.aborted) {
        await Promise.race([pause(this.#patience * 1000), new Promise(wake => this.#wake = wake)]);
      }
    }
  }

  get #patience() {
    const { every } = this.options;
    if (this.error) return 5;
    return typeof every === 'function' ? every(this.data) : every;
  }

  #take({ data, error }) {
    if (data || this.#answered !== this.#route || error.status === 404) this.data = data;
    this.error = error;
    this.#answered = this.#route;
    redraw();
  }
}

/**
 * Returns the {data, error} of a route, under a name that is the page's own. It is read again
 * after a change that when accepts, but no sooner than rest seconds, and at least every so many,
 * which may be a function of the data.
 */
export function use(name, route, { when = () => false, rest = 0.5, every = 30, exact = false, read = get } = {}) {
  const source = kept(name, life => new Source(life));
  source.aim(route, { when, rest, every, exact, read });
  return source;
}

/** Takes a change from live.js. */
export function changed(change) {
  for (const source of sources) if (change.all || source.options.when(change)) source.markStale();
}

export function readAllNow() {
  for (const source of sources) source.restart();
}

/** The error of a read that failed while its last answer is still on show. */
export const staleBecause = () => [...sources].find(source => source.data && source.error)?.error;

export const anyJob = () => true;
export const anyRun = change => change.runStatus;
export const inRun = id => change => change.runs.has(id);
export const inWorkflow = name => change => change.workflows.has(name);

export const useCaller = () => use('caller', '/whoami', { every: 600 }).data;

/** The caller's rights that take in an action. Each is for one tenant, or for all. */
export const rightsTo = action => useCaller()?.rights?.filter(right => right.actions.includes(action)) ?? [];

/** Whether the caller may do an action for at least one tenant. */
export const mayAnywhere = action => rightsTo(action).length > 0;

/** Whether the caller may do an action to a run or a workflow. */
export const may = (action, { tenant }) => rightsTo(action).some(right => !right.tenant || right.tenant === tenant);
