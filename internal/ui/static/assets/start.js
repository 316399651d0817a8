import { action } from './actions.js';
import { go, runAddress } from './address.js';
import { get, path, post } from './api.js';
import { ask, field } from './dialog.js';
import { h } from './dom.js';
import { name } from './parts.js';

const asTyped = value => typeof value === 'string' ? value : JSON.stringify(value);

const HINTS = { number: 'A number.', boolean: 'true or false.', list: 'A JSON list.', object: 'A JSON object.' };

const kindOf = value => value === null ? 'null' : Array.isArray(value) ? 'list' : JSON.isRawJSON?.(value) ? 'number' : typeof value;

function kindOfText(text) {
  try {
    return kindOf(JSON.parse(text));
  } catch {
    return 'string';
  }
}

/**
 * Returns a param as JSON, or null to leave it to its default. As on the command line, it is text unless
 * it is JSON of the default's kind. That is sent as typed, since a trip through a number would round it.
 */
function encode(param, typed, earlier) {
  const known = earlier ?? param.default, kind = kindOf(known);
  if (known != null && typed === asTyped(known)) return earlier === undefined ? null : JSON.stringify(earlier);
  return kind in HINTS && kindOfText(typed) === kind ? typed : JSON.stringify(typed);
}

function paramField(param, i, earlier) {
  const known = earlier ?? param.default, value = asTyped(known ?? '');
  return field(name(param.name),
    h(value.includes('\n') ? 'textarea' : 'input', { name: `param-${i}`, value, required: param.required, spellcheck: 'false', autocapitalize: 'off' }),
    param.required ? 'Required.' : HINTS[kindOf(known)]);
}

function askToStart(workflow, earlier) {
  const earlierOf = param => Object.hasOwn(earlier, param.name) ? earlier[param.name] : undefined;
  const body = [
    workflow.params.length ? workflow.params.map((param, i) => paramField(param, i, earlierOf(param))) : h('p.muted', 'This workflow has no params.'),
    h('details', h('summary', 'Key and start time'),
      field('Key', h('input', { name: 'key' }), 'A key that this workflow has seen opens that run, and starts no other.'),
      field('Start at', h('input', { name: 'at', placeholder: 'YYYY-MM-DD HH:MM' }), 'UTC, unless it has an offset. Now, if empty.')),
  ];
  ask(['Start ', name(workflow.name)], () => ({ body, confirm: 'Start' }), async fields => {
    const members = workflow.params.flatMap((param, i) => {
      const value = encode(param, fields.get(`param-${i}`), earlierOf(param));
      return value ? `${JSON.stringify(param.name)}:${value}` : [];
    });
    const quoted = key => JSON.stringify(fields.get(key).trim());
    const run = await post(path`/workflows/${workflow.name}/runs`, `{"params":{${members}},"key":${quoted('key')},"at":${quoted('at')}}`);
    go(runAddress(run.id));
  });
}

export const startButton = workflow => workflow.registered && action('Start', () => askToStart(workflow, {}), 'primary');

/** Starts a new run, with the params of an earlier one filled in. A browser that would round them has no such button. */
export const startAgainButton = run => JSON.rawJSON && action('Start another', async () => {
  const read = route => get(route, new AbortController().signal, true);
  try {
    const [workflow, { params }] = await Promise.all([read(path`/workflows/${run.workflow}`), read(path`/runs/${run.id}`)]);
    askToStart(workflow, params ?? {});
  } catch (error) {
    ask(['Start ', name(run.workflow)], () => ({ body: h('p.problem', error.message), confirm: 'OK' }), () => {});
  }
});
