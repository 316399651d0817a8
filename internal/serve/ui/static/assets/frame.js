// Drawing, and the things that live for as long as the page goes on drawing them.

const things = new Map();
let asked = new Set();
let draw;
let requested = false;

/** Sets the function that draws the page, and draws it. */
export function drawWith(drawPage) {
  draw = drawPage;
  redraw();
}

/** Draws the page again soon. Many calls cost one drawing. */
export function redraw() {
  if (requested) return;
  requested = true;
  setTimeout(() => {
    requested = false;
    asked = new Set();
    draw();
    for (const [name, { life }] of things) {
      if (asked.has(name)) continue;
      life.abort();
      things.delete(name);
    }
  });
}

/** Returns what make(signal) returned for this name. The signal aborts at the first drawing that does not ask for it. */
export function kept(name, make) {
  asked.add(name);
  if (!things.has(name)) {
    const life = new AbortController();
    things.set(name, { life, thing: make(life.signal) });
  }
  return things.get(name).thing;
}

/** Resolves after so many milliseconds, or later when the tab is next in view. */
export async function pause(milliseconds) {
  await new Promise(resolve => setTimeout(resolve, milliseconds));
  while (document.hidden) await new Promise(resolve => document.addEventListener('visibilitychange', resolve, { once: true }));
}
