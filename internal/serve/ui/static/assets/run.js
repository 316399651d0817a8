import { activity } from './activity.js';
import { go, here, param } from './address.js';
import { inRun } from './data.js';
import { h } from './dom.js';
import { kept } from './frame.js';
import { graph } from './graph.js';
import { selectedGroup } from './groups.js';
import { jobPanel } from './job.js';
import { groupPanel, jobFilters, jobTable, orderOf, useReport } from './job-list.js';
import { logFilters, logSearch } from './log-search.js';
import { empty, json, loaded, tabs } from './parts.js';
import { runHead, useExactRun } from './run-head.js';
import { count, hasEnded, sentence } from './status.js';
import { timeline } from './timeline.js';

const paramsOf = id => loaded(useExactRun(id), ({ params }) =>
  Object.keys(params ?? {}).length ? h('div.padded', json(params)) : empty('This run has no params.'));

const whole = draw => report => report.next_offset ? empty(`Loading ${count(report.matched, 'job')}…`) : draw(report);

const VIEWS = {
  graph: whole(report => graph(report.jobs)),
  timeline: whole(timeline),
  table: jobTable,
  logs: logSearch,
  params: report => paramsOf(report.id),
  activity: report => activity({ run: report.id }, inRun(report.id)),
};

function content(report) {
  const view = Object.hasOwn(VIEWS, param('view')) ? param('view') : report.next_offset || param('search') ? 'table' : 'graph';
  const group = !report.next_offset && selectedGroup(report.jobs);
  return h('div.split',
    h('div.stack',
      runHead(report),
      h('section.card',
        h('header', tabs('Views', Object.keys(VIEWS).map(key => [sentence(key), here({ view: key, status: null, search: null, offset: null }), key === view])),
          view === 'table' && jobFilters(), view === 'logs' && logFilters()),
        VIEWS[view](report))),
    param('job') ? jobPanel(report, param('job')) : group && groupPanel(group));
}

/** After a retry, the page leaves an old attempt for the new one. */
function followRetries({ id, retries = 0 }) {
  const seen = kept(`retries ${id}`, () => ({ retries }));
  if (retries > seen.retries && param('attempt')) go(here({ attempt: null, items: null }), { replace: true });
  seen.retries = retries;
}

export function runPage(id) {
  // A huge run opens with its most urgent jobs. All are read only for what needs them all.
  const needsAll = ['graph', 'timeline'].includes(param('view')) || param('status') || orderOf('offset');
  const source = useReport(`report ${id}`, id, { all: needsAll }, { rest: 0.25, every: report => hasEnded(report) ? 120 : 1 });
  const report = source.data;
  if (report) followRetries(report);
  return { title: report ? `${report.workflow} #${id} ${report.status}` : `Run #${id}`, content: loaded(source, content) };
}
