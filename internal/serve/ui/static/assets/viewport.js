// Pan and zoom. Panning is the browser's own scrolling, so touch and the keyboard need nothing here.

import { h } from './dom.js';
import { kept, redraw } from './frame.js';

const MARGIN = 24;
/** At first a drawing is shrunk no further than this, so that its text can be read. */
const LEGIBLE = 0.68;

class Viewport {
  /** "auto", "fit" or a number. */
  zoom = 'auto';
  element;
  size;
  #shown;
  #dragged;

  get scale() {
    if (typeof this.zoom === 'number') return this.zoom;
    if (!this.element) return 1;
    const room = length => length - 2 * MARGIN - 2;
    const wide = Math.min(1, room(this.element.offsetWidth) / this.size.width);
    // The element grows with its drawing, up to a limit.
    const whole = Math.min(wide, room(parseFloat(getComputedStyle(this.element).maxHeight)) / this.size.height);
    return this.zoom === 'fit' ? whole : Math.max(whole, LEGIBLE);
  }

  /** Keeps the point (x, y) of the element still. */
  zoomBy(factor, x = this.element.clientWidth / 2, y = this.element.clientHeight / 2) {
    const { element, scale } = this;
    this.zoom = Math.min(Math.max(scale * factor, 0.05), 2);
    const grown = this.zoom / scale, left = (element.scrollLeft + x) * grown - x, top = (element.scrollTop + y) * grown - y;
    element.style.setProperty('--scale', this.zoom);
    element.scrollTo(left, top);
    redraw();
  }

  fit() {
    this.zoom = 'fit';
    redraw();
  }

  /** Scrolls to the element of class "sought" at first, and then whenever another id is selected. */
  seek(id) {
    if (!this.element || id === this.#shown) return;
    const first = this.#shown === undefined;
    this.#shown = id;
    if (!id && !first) return;
    queueMicrotask(() => {
      const box = this.element.querySelector('.sought')?.getBoundingClientRect(), frame = this.element.getBoundingClientRect();
      const off = (low, high) => box[low] < frame[low] || box[high] > frame[high] ? (box[low] + box[high] - frame[low] - frame[high]) / 2 : 0;
      if (box) this.element.scrollBy(off('left', 'right'), off('top', 'bottom'));
    });
  }

  handlers = {
    mounted: element => {
      this.element = element;
      new ResizeObserver(redraw).observe(element);
    },
    onwheel: event => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      const { left, top } = this.element.getBoundingClientRect();
      this.zoomBy(Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 150), event.clientX - left, event.clientY - top);
    },
    onpointerdown: () => { this.#dragged = 0; },
    onpointermove: event => {
      if (event.pointerType !== 'mouse' || event.buttons !== 1) return;
      this.#dragged += Math.hypot(event.movementX, event.movementY);
      // With the pointer captured, letting go over a node does not follow its link.
      if (this.#dragged > 4) this.element.setPointerCapture(event.pointerId);
      this.element.scrollBy(-event.movementX, -event.movementY);
    },
    ondragstart: event => event.preventDefault(),
    onkeydown: event => {
      if (event.ctrlKey || event.metaKey) return;
      const factor = { '+': 1.25, '=': 1.25, '-': 0.8 }[event.key];
      if (factor) this.zoomBy(factor);
      if (event.key === '0') this.fit();
    },
  };
}

/** Shows a drawing of {width, height} above a legend. sought identifies its element of that class. */
export function viewport(size, drawing, sought, legend) {
  const view = kept(`viewport ${location.pathname}`, () => new Viewport());
  view.size = size;
  view.seek(sought);
  const control = (label, text, onclick) => h('button', { type: 'button', 'aria-label': label, title: label, onclick }, text);
  return [
    h('div.viewport', {
      ...view.handlers, tabindex: 0, role: 'group', 'aria-label': 'Graph of jobs',
      style: { '--scale': view.scale, '--width': `${size.width}px`, '--height': `${size.height}px`, padding: `${MARGIN}px` },
    }, h('div.extent', h('div.drawing', drawing))),
    h('footer.legend', legend, h('span.actions',
      control('Zoom out', '−', () => view.zoomBy(0.8)), control('Zoom in', '+', () => view.zoomBy(1.25)),
      control('Fit the whole graph', 'Fit', () => view.fit()))),
  ];
}
