// What a signal job asks, what it is asked about, and the buttons that answer it.

import { runAddress, withQuery } from './address.js';
import { path, post } from './api.js';
import { inRun, may, use } from './data.js';
import { ask, field } from './dialog.js';
import { h } from './dom.js';
import { withoutIndex } from './groups.js';
import { andMore, button, name, output } from './parts.js';
import { jobBadge } from './status.js';

const MOST_ABOVE = 5;

/** What a signal job asks, and of whom. */
export const question = ({ prompt, approvers }) => [
  prompt && h('p.prompt', name(prompt)),
  approvers && h('p.muted', 'Only these may answer: ', name(approvers.join(', '))),
];

const useJob = (run, job) => use(`above ${run.id} ${job}`, withQuery(`/runs/${run.id}/job`, { name: job }), { when: inRun(run.id), exact: true });

function need(run, jobName) {
  const { data: job, error } = useJob(run, jobName);
  return h('li', { key: jobName },
    h('p.links', h('a.name', { href: runAddress(run.id, jobName) }, name(jobName)), job && job.status !== 'succeeded' && jobBadge(job),
      job?.artifacts && h('a', { href: runAddress(run.id, jobName) }, 'Its artifacts')),
    job ? output(job) || h('p.muted', 'It has no output.') : h('p', { class: error ? 'problem' : 'muted' }, error?.message ?? 'Loading…'));
}

/** The outputs of the jobs that a job needs. An item has those of its job. */
export function outputsAbove(run, jobName) {
  const base = withoutIndex(jobName), needs = useJob(run, base).data?.needs;
  return needs && h('section.above', { key: 'above' }, h('h3', 'Outputs above it'),
    h('ul', needs.slice(0, MOST_ABOVE).map(jobName => need(run, jobName))),
    andMore(needs.length - MOST_ABOVE, 'that it needs', withQuery(`/runs/${run.id}`, { job: base, all: 'needs' })));
}

const ANSWERS = [{
  does: 'reject', label: 'Reject', danger: true,
  box: () => field('Reason', h('textarea', { name: 'text', rows: 2 }), 'It is kept with the job, under your name.'),
  send: (route, reason) => post(`${route}/reject`, JSON.stringify({ reason })),
}, {
  does: 'signal', label: 'Approve',
  box: () => field('Data', h('textarea', { name: 'text', rows: 2, spellcheck: 'false', placeholder: '{"reason": "figures checked"}' }),
    'Optional JSON, which becomes the job’s output.'),
  send: post,
}];

/** Approve and Reject, for a job or an entry in the list of approvals. */
export function answerButtons(run, wait) {
  const buttons = ANSWERS.filter(({ does }) => may(does, run)).map(({ label, danger, box, send }) => button(label, () => ask(
    [`${label} `, name(wait.signal), ` in run #${run.id}?`],
    () => ({ confirm: label, danger, body: [question(wait), outputsAbove(run, wait.job ?? wait.name), box()] }),
    fields => send(path`/runs/${run.id}/signals/${wait.signal}`, fields.get('text'))), !danger && 'primary'));
  return buttons.length > 0 && h('span.actions', buttons);
}
