import { alertCard } from './alerts.js';
import { attention } from './attention.js';
import { capacity, nodeList } from './capacity.js';
import { anyJob, anyRun, use, useCaller } from './data.js';
import { h } from './dom.js';
import { useReport } from './job-list.js';
import { andMore, card, empty, jobName, loaded, runTitle, table } from './parts.js';
import { eta } from './run-head.js';
import { progress } from './runs.js';
import { mark, number, urgentFirst } from './status.js';
import { reasonText } from './time.js';
import { workflowList, workflowSearch } from './workflows.js';

/** Each run that is shown costs a report. */
const SHOWN = 8;
const READ = 200;

function doing({ report }) {
  if (report?.reason) return h('span.clip.muted', reasonText(report.reason));
  const jobs = urgentFirst(report?.jobs ?? []).filter(job => job.status === 'running' || job.reason);
  if (!jobs.length) return null;
  const [first] = jobs, others = report.counts.running - 1;
  return h('span.clip.muted', first.status === 'running' && 'running ', jobName(first), first.status === 'running' ? others > 0 && ` and ${number(others)} more` : ` ${reasonText(first.reason)}`);
}

const columns = [
  ['Run', row => h('div.lead', mark(row.held ? 'approval' : row.run.status),
    h('div', runTitle(row.run.workflow, row.run.id), doing(row))), 'fill'],
  ['Jobs', ({ run, report }) => progress(report ?? run), 'wide tight'],
  ['Should end', row => row.held ? h('span.muted', 'After approval') : row.report && eta(row.report), 'tight'],
];

const tally = (counts, status) => counts?.[status] > 0 && h('a', { key: status, href: `/runs?status=${status}` }, `${number(counts[status])} ${status}`);

export function overviewPage() {
  const overview = use('overview', '/overview', { when: anyJob, rest: 1, every: 5 });
  const caller = useCaller();
  const nodes = (caller && !caller.confined && use('nodes', '/nodes', { when: anyJob, rest: 2, every: 5 }).data?.nodes) || [];
  const running = use('running', `/runs?status=running&limit=${READ}`, { when: anyRun });
  const queued = use('queued', `/runs?status=queued&limit=${READ}`, { when: anyRun });
  const approvals = use('approvals', `/approvals?limit=${READ}`, { when: anyJob });
  const held = new Set(approvals.data?.approvals.map(wait => wait.run_id));
  // The oldest come first, as they change places least, but those that wait for a person are already shown above.
  const unfinished = [running, queued].flatMap(list => list.data?.runs.toReversed() ?? [])
    .filter((run, i, all) => all.findIndex(other => other.id === run.id) === i)
    .sort((a, b) => held.has(a.id) - held.has(b.id))
    .map((run, i) => ({
      run, held: held.has(run.id),
      report: i < SHOWN ? useReport(`brief ${run.id}`, run.id, { urgent: true, limit: 10 }, { rest: 1, every: 5 }).data : null,
    }));
  const { size, content } = attention(), counts = overview.data?.runs;
  const left = counts && counts.running + counts.queued - SHOWN;
  return {
    title: size ? `(${size}) Overview` : 'Overview',
    content: [
      h('h1.unseen', 'Overview'),
      h('div.columns',
        h('div.stack',
          content,
          card('In progress', h('span.links', tally(counts, 'running'), tally(counts, 'queued')), loaded(running, () =>
            unfinished.length ? table(columns, unfinished.slice(0, SHOWN), ({ run }) => ({ key: run.id })) : empty('Nothing is running.')),
          left > 0 && h('p.more', andMore(left, '', `/runs?status=${counts.running > SHOWN ? 'running' : 'queued'}`))),
          card('Workflows', workflowSearch(), workflowList(20))),
        h('div.stack', capacity(overview), nodeList(nodes, overview.data?.version), alertCard(overview))),
    ],
  };
}
