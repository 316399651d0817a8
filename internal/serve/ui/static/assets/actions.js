// The buttons that steer a run or a schedule. Each is nothing for someone who may not do it.

import { path, post } from './api.js';
import { may } from './data.js';
import { ask } from './dialog.js';
import { h } from './dom.js';
import { button, name } from './parts.js';
import { count, hasEnded } from './status.js';

export const action = (does, subject, label, onclick, kind) => may(does, subject) && button(label, onclick, kind);

export const confirmed = (title, text, confirm, send, danger) => () => ask(title, () => ({ body: h('p', text), confirm, danger }), send);

export const WHAT_CANCEL_DOES = 'Running jobs are stopped and waiting jobs are cancelled. The jobs that clean up or undo still run.';

export function cancelButton(run) {
  if (hasEnded(run)) return null;
  const force = run.cancelling;
  const text = force ? 'This run is already being cancelled. This also stops the jobs that clean up or undo, and leaves their work unfinished.'
    : WHAT_CANCEL_DOES;
  return action('cancel', run, force ? 'Stop clean-up' : 'Cancel', confirmed(['Cancel ', name(run.workflow), ` #${run.id}?`], text, 'Cancel the run',
    () => post(path`/runs/${run.id}/cancel`, JSON.stringify({ force })), true));
}

export function pauseButton(workflow) {
  const queued = workflow.runs_to_hold && count(workflow.runs_to_hold, 'queued run');
  if (!workflow.scheduled && !workflow.triggers && !workflow.paused && !queued) return null;
  const holding = queued && (workflow.paused ? ` It lets go of ${queued}.` : ` It holds ${queued} until then.`);
  const [label, text] = workflow.paused
    ? ['Resume', 'Its triggers start runs again, and its schedules from their next slots. To run the slots that were passed over, backfill them.']
    : ['Pause', 'Its schedules and triggers start no runs until it is resumed.'];
  return action(label.toLowerCase(), workflow, label, confirmed([`${label} `, name(workflow.name), '?'],
    [text, holding, !workflow.paused && ' Runs that have begun go on, and it can still be started by hand.'], label,
    () => post(path`/workflows/${workflow.name}/${label.toLowerCase()}`)));
}
