// Pages describe elements with h, and patch changes only what differs, so focus,
// scrolling and selected text outlive an update. Strings become text nodes and
// attribute values, never markup.

import { rooted } from './root.js';

const ADDRESSES = ['href', 'src', 'action'];
const SVG = 'http://www.w3.org/2000/svg';
const described = new WeakMap();
const unprintable = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Spells out control characters, and those that would reorder the text around them. */
const printable = text => text.replaceAll('\r\n', '\n').replace(unprintable, c => {
  const code = c.charCodeAt(0);
  return code < 0x20 ? String.fromCharCode(0x2400 + code) : `\\u${code.toString(16).padStart(4, '0')}`;
});

const flatten = children => children.flat(Infinity).filter(child => child || child === 0);

/**
 * Describes an element, as in h('a.button', {href}, 'Open'). The attributes may be left out.
 * Among them, key tells siblings apart, and mounted is called with a new element.
 * A child is a description, text, a real element, an array of those, or falsy for nothing.
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const hasAttributes = children[0]?.constructor === Object && !children[0].tag;
  const attributes = hasAttributes ? { ...children.shift() } : {};
  const identity = `${selector} ${attributes.key ?? ''}`;
  attributes.class = [...classes, attributes.class].flat().filter(Boolean).join(' ') || null;
  return { tag, identity, attributes, children: flatten(children) };
}

function setAttribute(element, name, value, old) {
  if (name === 'style') {
    for (const property in { ...old, ...value }) {
      if (value?.[property] !== old?.[property]) element.style.setProperty(property, value?.[property] ?? '');
    }
  } else if (name.startsWith('on') || name === 'selected') {
    element[name] = value ?? null;
  } else if (name === 'value') {
    // Setting a box to what has just been typed in it would clear a date that is half typed.
    if (element !== document.activeElement || element.value !== value) element.value = value ?? '';
  } else if (value === false || value == null) {
    element.removeAttribute(name);
  } else if (ADDRESSES.includes(name)) {
    element.setAttribute(name, rooted(value));
  } else if (name !== 'key' && name !== 'mounted') {
    element.setAttribute(name, value === true ? '' : value);
  }
}

function update(node, child) {
  if (child instanceof Node) return;
  if (!child.tag) {
    const text = printable(String(child));
    if (node.data !== text) node.data = text;
    return;
  }
  if (described.get(node) === child) return;
  const old = described.get(node)?.attributes ?? {};
  described.set(node, child);
  for (const name in { ...old, ...child.attributes }) {
    if (child.attributes[name] !== old[name]) setAttribute(node, name, child.attributes[name], old[name]);
  }
  patch(node, child.children);
}

function create(parent, child) {
  if (!child.tag) return document.createTextNode('');
  const drawn = child.tag === 'svg' || parent.namespaceURI === SVG;
  const element = drawn ? document.createElementNS(SVG, child.tag) : document.createElement(child.tag);
  if (child.attributes.mounted) queueMicrotask(() => child.attributes.mounted(element));
  return element;
}

/** Makes the children of parent match their descriptions. */
export function patch(parent, ...descriptions) {
  const children = flatten(descriptions);
  const spare = Map.groupBy([...parent.childNodes].reverse(), node => described.get(node)?.identity ?? node.nodeName);
  const nodes = children.map(child =>
    child instanceof Node ? child : spare.get(child.identity ?? '#text')?.pop() ?? create(parent, child));
  for (const unused of spare.values()) for (const node of unused) if (!children.includes(node)) node.remove();

  let next = parent.firstChild;
  nodes.forEach((node, i) => {
    update(node, children[i]);
    // Moving an element would take its focus, so those before it move instead.
    if (node !== next && node.parentNode === parent && node.contains(document.activeElement)) {
      while (node.previousSibling !== (nodes[i - 1] ?? null)) parent.append(node.previousSibling);
      next = node;
    }
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  });
}

/** Makes a real element of a description. */
export function build(description) {
  const holder = document.createDocumentFragment();
  patch(holder, description);
  return holder.firstChild;
}
