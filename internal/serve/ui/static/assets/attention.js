// What a person has to do something about. The daemon works it out, and this only draws it.

import { acknowledgeButton, acknowledgement } from './acknowledge.js';
import { here, offsetParam, param, withQuery, workflowAddress } from './address.js';
import { alertButtons } from './alerts.js';
import { answerButtons } from './approval.js';
import { bulkButton } from './bulk.js';
import { anyJob, use } from './data.js';
import { h } from './dom.js';
import { andMore, card, chip, empty, loaded, name, offsetPager, runTitle, tabs, workflowLink } from './parts.js';
import { badge, count, mark, number } from './status.js';
import { retryButton } from './steer.js';
import { ago, at } from './time.js';

const PAGE = 50;
/** Reasons to wait that time will not cure. */
const STUCK = ['missing_job_type', 'missing_workflow', 'missing_function', 'missing_label', 'no_kubernetes', 'unreadable_workflow', 'no_daemon'];

export const isStuck = job => STUCK.includes(job.reason?.kind);

/** One thing that needs attention: a heading, what is known of it, and the buttons that deal with it. */
export const notice = (key, status, heading, detail, ...buttons) => h('li.notice', { key },
  mark(status), h('div', h('p', heading), detail), h('div.actions', buttons));

export const cause = text => text && h('pre.cause', text.slice(0, 2000));
const remark = text => text && h('p.muted', name(text));
const aside = (...text) => h('span.muted', ' · ', text);

const runOf = n => ({ id: n.run_id, workflow: n.workflow, tenant: n.tenant });
const filterOf = n => ({ workflow: n.workflow, tenant: n.tenant, notice: n.kind });
const due = time => ['due ', at(time)];

/**
 * How each kind is drawn, where that is not as a warning with a remark. Its plural follows "And 3 more",
 * and runs gives the filter that lists its runs.
 */
const KINDS = {
  unhealthy: { status: 'failed', detail: n => cause(n.detail), lasting: true },
  dead_node: { plural: 'dead nodes' },
  failed: {
    status: 'failed', plural: 'workflows with failures', runs: filterOf, detail: n => cause(n.detail),
    buttons: n => n.count > 1 ? bulkButton('retry', filterOf(n), n) : n.run_id && retryButton({ ...runOf(n), status: 'failed' }),
  },
  failing: { status: 'failed', plural: 'with failed jobs', runs: filterOf, when: time => ['started ', ago(time)], detail: n => cause(n.detail) },
  stuck: { plural: 'that are stuck', runs: n => ({ workflow: n.workflow, tenant: n.tenant }), when: time => ['created ', ago(time)] },
  overdue: { plural: 'past their deadlines', runs: filterOf, when: due },
  at_risk: { plural: 'at risk', runs: filterOf, when: due },
  approval: {
    status: 'approval', plural: 'that need approval', runs: filterOf, when: time => ['since ', at(time)],
    detail: ({ approval: wait }) => wait && h('p.muted',
      wait.prompt && [name(wait.prompt), h('br')], name(wait.job), ' waits for the signal “', name(wait.signal), '”', wait.until && [', and times out ', ago(wait.until)]),
    buttons: n => n.approval && answerButtons(runOf(n), n.approval),
  },
  late: { plural: 'that ended late', runs: filterOf },
  slots_missed: {
    plural: 'that missed slots', when: time => ['up to ', at(time)],
    buttons: n => h('a.button', { href: workflowAddress(n.workflow) }, 'Open'),
  },
  load_failed: { plural: 'files', detail: n => h('pre.code.error', { tabindex: 0 }, n.detail) },
  alerts: { plural: 'routes of alerts', when: time => ['since ', at(time)], detail: n => cause(n.detail), buttons: n => alertButtons(n.route) },
  abandoned: { plural: 'nodes with abandoned functions', when: time => ['since ', at(time)] },
};

function subject(n) {
  if (n.run_id) return runTitle(n.workflow, n.run_id, n.job);
  return n.workflow ? workflowLink(n.workflow) : h('strong', name(n.subject));
}

function draw(n, acknowledged) {
  const { status = 'warning', when = ago, detail = () => remark(n.detail), runs, buttons, lasting } = KINDS[n.kind] ?? {};
  const others = runs && n.count > 1 && aside(h('a', { href: withQuery('/runs', runs(n)) }, `${count(n.count, n.unit)} in all`));
  return notice(`${n.id} ${n.tenant}`, status, [subject(n), ` ${n.text}`, n.at && aside(when(n.at)), others],
    [detail(n), acknowledgement(n, acknowledged)], !lasting && acknowledgeButton(n, acknowledged), buttons?.(n));
}

/** Draws the first few of a group, and the way to the rest. */
function drawGroup({ kind, notices, total }, most, filter = {}) {
  const shown = notices.slice(0, most), left = total - shown.length;
  const plural = left === 1 ? '' : KINDS[kind]?.plural ?? '';
  return [
    shown.map(n => draw(n, filter.acknowledged)),
    left > 0 && h('li.notice.more', { key: kind }, andMore(left, plural, withQuery('/attention', { ...filter, kind }))),
  ];
}

// Each tab has a source of its own, so that it never shows the other's notices with its buttons.
const useAttention = query => use(`attention ${query?.acknowledged}`, withQuery('/attention', query), { when: anyJob, rest: 1, every: 5 });

/** Returns the overview's {size, content}. The more there is, the less it shows of each kind, so that every kind is in view. */
export function attention() {
  const source = useAttention(), { open = 0, acknowledged, groups } = source.data ?? {};
  const seen = acknowledged > 0 && h('a', { href: '/attention?acknowledged=true' }, `${number(acknowledged)} acknowledged`);
  const links = h('span.links', seen, open > 0 && h('a', { href: '/attention' }, `All ${number(open)}`));
  return {
    size: open,
    content: open || !source.data ? card('Needs attention', links, loaded(source, () => h('ul', groups.map(group => drawGroup(group, groups.length > 3 ? 3 : 5)))))
      : h('p.card.calm', badge('succeeded', 'Nothing needs attention'), seen),
  };
}

const kindPager = ({ notices, total }) => offsetPager('offset', { offset: offsetParam('offset'), size: PAGE, shown: notices.length, total });

export function attentionPage() {
  const kind = param('kind'), filter = { acknowledged: param('acknowledged') };
  const source = useAttention({ ...filter, kind, offset: kind && offsetParam('offset'), limit: kind ? PAGE : 10 });
  const tab = (label, size, acknowledged) =>
    [size == null ? label : `${label} (${number(size)})`, here({ acknowledged, offset: null }), !acknowledged === !filter.acknowledged];
  return {
    title: 'Needs attention',
    content: [
      h('header.head', h('h1', 'Needs attention'), tabs('Notices', [tab('Open', source.data?.open), tab('Acknowledged', source.data?.acknowledged, true)]),
        kind && chip('Show every kind', { kind: null, offset: null }, 'One kind')),
      loaded(source, ({ groups }) => groups.length ? groups.map(group => card(group.title, h('span.muted', number(group.total)),
        kind ? [h('ul', group.notices.map(n => draw(n, filter.acknowledged))), kindPager(group)] : h('ul', drawGroup(group, Infinity, filter))))
        : h('section.card', empty(filter.acknowledged ? 'No notice is acknowledged.' : kind ? 'Nothing of this kind needs attention.' : 'Nothing needs attention.'))),
    ],
  };
}
