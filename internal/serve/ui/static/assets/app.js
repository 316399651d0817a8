import { go, here, param } from './address.js';
import { noteSignOut } from './api.js';
import { attentionPage } from './attention.js';
import { readAllNow, staleBecause, useCaller } from './data.js';
import { drawDialog } from './dialog.js';
import { h, patch } from './dom.js';
import { recoverFocus } from './focus.js';
import { drawWith, redraw } from './frame.js';
import { NO_SELECTION } from './groups.js';
import { intervalsPage } from './intervals.js';
import { connection, listen } from './live.js';
import { overviewPage } from './overview.js';
import { empty, name } from './parts.js';
import { revisionsPage } from './revisions.js';
import { pagePath } from './root.js';
import { runPage } from './run.js';
import { runsPage } from './runs.js';
import { badge } from './status.js';
import { LOCAL_ZONE, zone } from './time.js';
import { undeliveredPage } from './undelivered.js';
import { workflowPage } from './workflow.js';
import { workflowsPage } from './workflows.js';

/** Each page returns its {title, content}. */
const routes = [
  [/^\/$/, overviewPage],
  [/^\/attention\/?$/, attentionPage],
  [/^\/alerts\/?$/, undeliveredPage],
  [/^\/runs\/?$/, runsPage],
  [/^\/runs\/(\d+)\/?$/, id => runPage(Number(id))],
  [/^\/intervals\/?$/, intervalsPage],
  [/^\/revisions\/?$/, revisionsPage],
  [/^\/workflows\/?$/, workflowsPage],
  [/^\/workflows\/(.+)$/, workflow => workflowPage(decodeURIComponent(workflow))],
  [/^/, () => ({ title: 'Not found', content: empty('There is no such page. ', h('a', { href: '/' }, 'Go to the overview.')) })],
];

function currentPage() {
  const [pattern, page] = routes.find(([pattern]) => pattern.test(pagePath()));
  try {
    return page(pagePath().match(pattern)[1]);
  } catch (error) {
    reportError(error);
    return { title: 'Error', content: h('p.empty.problem', `This page cannot be shown: ${error.message}`) };
  }
}

function preference(label, key, choices) {
  const onchange = event => {
    localStorage.setItem(key, event.target.value);
    redraw();
    readAllNow();
  };
  return h('label.field', label, h('select', { name: key, onchange },
    choices.map(([value, text]) => h('option', { value, selected: value === localStorage.getItem(key) }, text))));
}

const account = caller => caller && [
  h('button.account', { popovertarget: 'account' }, name(caller.name), caller.role === 'read-only' && h('span.muted.wide', ' · read-only')),
  h('div.menu', { id: 'account', popover: true },
    h('p.muted', 'Signed in as ', name(caller.name), `, ${caller.role}`, caller.tenant && [', in the tenant ', name(caller.tenant)],
      caller.workflows && [', for ', name(caller.workflows.join(', '))]),
    preference('Theme', 'theme', [['', 'As the system'], ['light', 'Light'], ['dark', 'Dark']]),
    preference('Times', 'zone', [['', `Local (${LOCAL_ZONE})`], ['UTC', 'UTC']]),
    h('form', { method: 'post', action: '/logout', onsubmit: noteSignOut }, h('button', 'Sign out'))),
];

function topBar() {
  const section = `/${pagePath().split('/')[1]}`;
  return h('header.top',
    h('a.skip', { href: '#main' }, 'Skip to the content'),
    h('a.brand', { href: '/', 'aria-label': 'workflowd' }, h('img', { src: '/assets/icon.svg', alt: '' }), h('span.wide', 'workflowd')),
    h('nav', { 'aria-label': 'Sections' }, [['/', 'Overview'], ['/workflows', 'Workflows'], ['/intervals', 'Intervals'], ['/runs', 'Runs']]
      .map(([href, label]) => h('a', { href, 'aria-current': href === section && 'page' }, label))),
    h('span.zone.wide', `Times in ${zone()}`),
    h('span.connection.wide', { class: connection.state }, { live: 'Live', lost: 'Offline' }[connection.state]),
    account(useCaller()));
}

function warning() {
  const cause = connection.state === 'lost' ? 'The connection to the daemon is lost.' : staleBecause()?.message;
  return cause && h('p.offline', { role: 'alert' }, badge('warning', 'Out of date'), ` ${cause} Trying again…`);
}

addEventListener('keydown', event => {
  if (event.target.closest('input, textarea, select') || document.querySelector('dialog, :popover-open')) return;
  if (event.key === 'Escape' && ['job', 'group', 'slot'].some(param)) go(here({ ...NO_SELECTION, slot: null }));
  if (event.key === '/' && document.querySelector('[type=search]')) {
    event.preventDefault();
    document.querySelector('[type=search]').focus();
  }
});

drawWith(() => {
  const { title, content } = currentPage();
  document.title = `${title} · workflowd`;
  document.documentElement.dataset.theme = localStorage.getItem('theme') ?? '';
  patch(document.getElementById('app'), topBar(), warning(),
    h('main', { id: 'main', tabindex: -1 }, h('div.page', { key: location.pathname }, content)),
    h('footer.zone.narrow', `Times are in ${zone()}`));
  drawDialog();
  recoverFocus();
});
setInterval(() => document.hidden || redraw(), 1000);
addEventListener('resize', redraw);
listen();
