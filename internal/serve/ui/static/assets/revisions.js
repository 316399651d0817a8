// What has been deployed, and the actions that change it.

import { action } from './actions.js';
import { param, withQuery } from './address.js';
import { post, request } from './api.js';
import { anyRun, mayAnywhere, use, useCaller } from './data.js';
import { ask, field } from './dialog.js';
import { h } from './dom.js';
import { button, empty, loaded, name, olderPager, table } from './parts.js';
import { badge, count, number, sentence } from './status.js';
import { at } from './time.js';

const MOST = 200;

const changeLines = (kind, changes = []) => [
  changes.slice(0, MOST).map(change => h('li', `${sentence(change.how)} ${kind} `, name(change.name), change.keys && h('span.muted', ` (${change.keys.join(', ')})`),
    (change.schedules || change.jobs) && h('ul', changeLines('schedule', change.schedules), changeLines('job', change.jobs)))),
  changes.length > MOST && h('li.muted', `And ${number(changes.length - MOST)} more, which the command line lists`),
];

const preview = plan => h('div.changes', { role: 'status' },
  h('p', plan.unchanged ? 'This is current already.' : plan.workflows.length + plan.files.length ? 'This will change:' : 'Only the label will change.'),
  h('ul', changeLines('workflow', plan.workflows), changeLines('file', plan.files)),
  plan.notes?.map(note => h('p.muted', name(note))));

/** A form that shows what send(fields, dryRun) would change before it has it done. */
function withPreview(title, confirm, fields, send) {
  let plan;
  return ask(title, () => ({ body: [fields(), plan && preview(plan)], confirm: plan ? !plan.unchanged && confirm : 'Show the changes' }), async values => {
    if (plan) return send(values, false);
    plan = await send(values, true);
    return false;
  }, () => { plan = null; });
}

const deploy = () => withPreview('Deploy a folder', 'Deploy', () => [
  field('Zip archive', h('input', { name: 'archive', type: 'file', accept: '.zip', required: true }),
    ['With the workflow files at its top, as ', h('code', 'git archive --format zip HEAD'), ' makes it.']),
  field('Label', h('input', { name: 'label', maxlength: 200 }), 'Optional, such as a version.'),
  field('Tenant', h('input', { name: 'tenant', value: useCaller().tenant ?? '' }), 'Optional. Only what was deployed for it is replaced.'),
  field('Load the workflows of subfolders too', h('input', { name: 'recursive', type: 'checkbox' })),
], async (values, dryRun) => {
  const query = { label: values.get('label'), tenant: values.get('tenant').trim(), recursive: values.has('recursive'), dry_run: dryRun };
  return (await request(withQuery('/revisions', query), { method: 'POST', body: values.get('archive') })).json();
});

const rollBack = revision => () => withPreview(['Go back to ', name(revision.label), '?'], 'Roll back',
  () => h('p', 'It becomes current on every node. Runs that have begun keep their own revision.'),
  (_, dryRun) => post('/rollback', JSON.stringify({ revision: `#${revision.id}`, tenant: revision.tenant, dry_run: dryRun })),
).querySelector('form').requestSubmit();

const reloaded = node => [
  h('p', `Node ${node.node} (`, name(node.host), ')', node.config ? `: the config changed (${node.config.join(', ')})` : !node.workflows && ': nothing changed'),
  h('ul', changeLines('workflow', node.workflows)),
  node.problems?.map(problem => h('pre.code.problem', problem)),
];

function reload() {
  let nodes;
  ask('Reload every node?', () => ({
    body: nodes ? h('div.changes', { role: 'status' }, nodes.map(reloaded)) : h('p', 'Each reads its own workflow files and config again. No running job is disturbed.'),
    confirm: !nodes && 'Reload',
  }), async () => {
    ({ nodes } = await post('/reload'));
    return false;
  });
}

const columns = open => [
  ['Revision', revision => [name(revision.label), ' ', h('span.muted', `#${revision.id}`), revision.tenant && h('span.muted', ' for ', name(revision.tenant))], 'fill'],
  ['Has', revision => `${count(revision.workflows, 'workflow')}, ${count(revision.files, 'file')}`, 'wide tight'],
  ['Runs', revision => h('a', { href: withQuery('/runs', { revision: revision.label }) },
    revision.unfinished_runs ? `${number(revision.unfinished_runs)} unfinished` : 'List'), 'tight'],
  ['Deployed', revision => [at(revision.deployed_at), ' by ', name(revision.deployed_by)], 'wide tight'],
  ['State', revision => revision.current ? badge('succeeded', 'Current') : open && action('deploy', revision, 'Roll back', rollBack(revision)), 'tight'],
];

export function revisionsPage() {
  const list = use('revisions', withQuery('/revisions', { before: param('before') }), { when: anyRun, rest: 2, every: 10 });
  const mayDeploy = list.data?.accepts_deploys && mayAnywhere('deploy');
  return {
    title: 'Revisions',
    content: [
      h('header.head', h('h1', 'Revisions'), h('div.actions', action('reload', {}, 'Reload', reload), mayDeploy && button('Deploy', deploy, 'primary'))),
      h('section.card', loaded(list, ({ revisions, next_before: next, accepts_deploys: open }) => [
        revisions.length ? table(columns(open), revisions, revision => ({ key: revision.id }))
          : empty('Nothing has been deployed. ', h('code', 'workflowd deploy DIR'), ' does that',
            !open && [', once the daemon is started with ', h('code', '--accept-deploys')], '.'),
        olderPager('before', next),
      ])),
    ],
  };
}
