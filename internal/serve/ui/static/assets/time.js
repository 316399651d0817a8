import { h } from './dom.js';

const DAY = 86_400;
const formats = new Map();
let skew = 0;

/** Takes the time of a response, so that "ago" is right even if this computer's clock is not. */
export function setClock(daemonTime) {
  const difference = daemonTime - Date.now();
  skew = Math.abs(difference) > 5000 ? difference : 0;
}

const now = () => Date.now() + skew;
export const secondsSince = time => (now() - new Date(time)) / 1000;

export function duration(seconds) {
  if (seconds < 0.00095) return `${Math.round(seconds * 1e6)}µs`;
  if (seconds < 0.0095) return `${+(seconds * 1000).toFixed(1)}ms`;
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)}ms`;
  if (seconds < 9.95) return `${+seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  const parts = [[Math.floor(whole / DAY), 'd'], [Math.floor(whole / 3600) % 24, 'h'], [Math.floor(whole / 60) % 60, 'm'], [whole % 60, 's']];
  const first = parts.findIndex(([n]) => n);
  return parts.slice(first, first + 2).filter(([n]) => n).map(part => part.join('')).join(' ');
}

export const LOCAL_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** The one zone in which times are shown and typed. */
export const zone = () => localStorage.getItem('zone') || LOCAL_ZONE;

/** Reads the value of a datetime-local box, and returns it as the daemon takes it. */
export const typedTime = value => value && new Date(zone() === 'UTC' ? `${value}Z` : value).toISOString();

function format(time, options) {
  const timeZone = zone();
  const key = JSON.stringify([timeZone, options]);
  if (!formats.has(key)) formats.set(key, new Intl.DateTimeFormat('en-GB', { ...options, timeZone }));
  return formats.get(key).format(new Date(time));
}

const day = time => format(time, { day: 'numeric', month: 'short' });
const clock = time => format(time, { timeStyle: 'medium' });
export const inFull = time => format(time, { dateStyle: 'medium', timeStyle: 'long' });

/** A time of day, with its date unless that is today. */
export function moment(time) {
  const date = t => format(t, { dateStyle: 'medium' });
  if (date(time) === date(now())) return clock(time);
  return `${Math.abs(secondsSince(time)) < 180 * DAY ? day(time) : date(time)} ${format(time, { timeStyle: 'short' })}`;
}

/** A slot as its schedule's zone has it, which is how the daemon writes it and how it is typed. */
export const slotAsTyped = time => time.replace('T', ' ').replace(/Z$/, ' UTC');

/** A slot with its whole date, and its seconds unless they are zero. */
export const briefSlot = time => `${format(time, { dateStyle: 'medium' })} ${clock(time).replace(/:00$/, '')}`;

const QUOTED_OR_TIME = /"(?:\\.|[^"\\])*"|(\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+(?:Z|[+-]\d\d:\d\d))/g;

/** Why a job or a run waits, with the times in it moved to the page's zone. What is quoted is a user's name for something. */
export const reasonText = reason => reason?.text.replace(QUOTED_OR_TIME, (text, time) => time ? (reason.lacks ? briefSlot : moment)(time) : text);

/** Rounds to the nearest of the smallest unit that is shown. */
function distance(time) {
  const since = secondsSince(time), seconds = Math.abs(since);
  if (seconds < 1 || (since > 0 && seconds < 10)) return 'just now';
  const [, unit] = [[10 * DAY, DAY], [DAY, 3600], [120, 60], [0, 1]].find(([least]) => seconds >= least);
  const length = duration(Math.round(seconds / unit) * unit);
  return since > 0 ? `${length} ago` : `in ${length}`;
}

const stamp = show => time => time && h('time', { datetime: time, title: inFull(time) }, show(time));

/** These describe a time element, or nothing if there is no time. */
export const at = stamp(moment);
export const ago = stamp(distance);
