// The one form that may be open over the page.

import { readAllNow } from './data.js';
import { build, h, patch } from './dom.js';
import { enter } from './focus.js';
import { redraw } from './frame.js';
import { button } from './parts.js';
import { sentence } from './status.js';

/** The open dialog, as {element, draw, faults}. Its faults are messages, by their places in the request. */
let open;

/**
 * A control with its label. Place is where its value goes in the request, as in "body.params.day",
 * and the daemon's complaint about that is shown here. It is for a dialog's view to call.
 */
export function field(label, control, hint, place) {
  const fault = open.faults.get(place), attributes = { ...control.attributes, 'aria-invalid': fault && 'true', 'data-place': place };
  const described = { ...control, attributes }, isSwitch = attributes.type === 'checkbox';
  return h('label.field', isSwitch ? h('span.check', described, label) : [label, described],
    fault && h('small.problem', { role: 'alert' }, sentence(fault)), hint && h('small.muted', hint));
}

/** The second press of a double click, or a key held down, must not agree to what the first has only just shown. */
function ignoreRepeats(event) {
  if (event.detail > 1 && event.target.closest('footer') || event.repeat && event.key === 'Enter') event.preventDefault();
}

/** Shows the first field that is at fault, or else what there is to read. A second Enter then does nothing. */
function lead(element, wanted) {
  const control = element.querySelector(wanted);
  if (!control) {
    const news = element.querySelector('[role=status]') ?? element.querySelector('h2');
    news.scrollIntoView({ block: 'nearest' });
    return enter(news);
  }
  control.closest('details')?.setAttribute('open', '');
  control.focus();
}

/**
 * Opens a form over the page, unless one is open, and returns its dialog. It closes when the address changes.
 * view() returns its {body, confirm, danger}, and may use data as a page does. With no confirm, it can only be closed.
 * submit(fields) does the work: if it throws, the form stays and shows why, and if it returns false it just stays.
 * edited() is called at each edit, and again after a submit that an edit overtook, whose answer is then out of date.
 */
export function ask(title, view, submit, edited = () => {}) {
  if (open?.element.open) return open.element;
  let busy = false, overtaken = false, problem = '';
  const faults = new Map();
  const element = build(h('dialog', { 'aria-labelledby': 'dialog-title', onclick: ignoreRepeats, onkeydown: ignoreRepeats, onclose }));

  function onclose() {
    element.remove();
    if (open?.element === element) open = null;
    redraw();
  }

  function blame({ message, faults: found = [] }) {
    const places = [...element.querySelectorAll('[data-place]')].map(control => control.dataset.place);
    for (const { location, message } of found) faults.set(location, message);
    problem = found.length && found.every(({ location }) => places.includes(location)) ? '' : message;
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (busy || !view().confirm) return;
    [busy, overtaken, problem] = [true, false, ''];
    faults.clear();
    draw();
    try {
      if (await submit(new FormData(event.target)) !== false) element.close();
    } catch (error) {
      blame(error);
    }
    busy = false;
    readAllNow();
    if (!element.open) return;
    if (overtaken) edited();
    draw();
    if (!problem) lead(element, '[aria-invalid]');
  }

  function oninput({ target }) {
    faults.delete(target.dataset.place);
    overtaken = busy;
    edited();
    draw();
  }

  function draw() {
    const { body, confirm, danger } = view();
    patch(element, h('form', { onsubmit, oninput },
      h('h2', { id: 'dialog-title' }, title),
      body,
      problem && h('p.problem', { role: 'alert' }, sentence(problem)),
      h('footer', button('Close', () => element.close()), confirm && h('button', { class: danger ? 'danger' : 'primary', 'aria-busy': busy && 'true' }, confirm))));
  }

  open = { element, draw, faults };
  draw();
  document.body.append(element);
  element.showModal();
  lead(element, '[autofocus], [name]:invalid');
  return element;
}

/** Is part of each drawing of the page. */
export const drawDialog = () => open?.draw();
