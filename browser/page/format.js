// Numbers as text. Durations are cut to the same digits as in the commands' output.

import {recording} from './recording.js';

const UNITS = /** @type {const} */ ([[1e9, 's'], [1e6, 'ms'], [1e3, 'µs'], [1, 'ns']]);
const GROUPED = new Intl.NumberFormat('en-US');

/** @type {(ns: number) => readonly [number, string]} */
const unitFor = (ns) => UNITS.find(([size]) => ns >= size) ?? [1, 'ns'];

/** @type {(count: number) => string} */
export const grouped = (count) => GROUPED.format(count);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;

/**
 * With no clock, a length is a number of instructions.
 * @type {(ticks: ?number, isGuess?: boolean) => string}
 */
export const length = (ticks, isGuess = false) => {
  if (ticks === null) return '–';
  const mark = isGuess ? '~' : '';
  if (!recording.hasTime) return `${mark}${grouped(Math.round(ticks))} insns`;
  const [size, unit] = unitFor(ticks);
  const number =
      size === 1 ? Math.round(ticks) : (Math.floor(ticks / (size / 1e3)) / 1e3).toFixed(3);
  return `${mark}${number} ${unit}`;
};

/**
 * Formats a round length, such as 20 ms, without padding digits.
 * @type {(ticks: number) => string}
 */
export const roundLength = (ticks) => {
  const [size, unit] = unitFor(ticks);
  if (recording.hasTime) return `${ticks / size} ${unit}`;
  return `${ticks / size}${{s: 'G', ms: 'M', 'µs': 'k'}[unit] ?? ''}`;
};

/**
 * A point on the axis, with the digits that tell it from one that is `precision` away.
 * @type {(tick: number, precision?: number, largest?: number) => string}
 */
export const instant = (tick, precision = 1, largest = tick) => {
  if (!recording.hasTime) return grouped(tick);
  const [size, unit] = unitFor(largest);
  const digits = Math.max(0, Math.ceil(Math.log10(size / precision) - 1e-9));
  const [whole, fraction] = (tick / size).toFixed(digits).split('.');
  return `${whole}${fraction ? `.${fraction.replace(/(\d{3})(?=\d)/g, '$1\u202f')}` : ''} ${unit}`;
};

/** @type {(part: number, whole: number) => string} */
export const percent = (part, whole) => `${(whole > 0 ? 100 * part / whole : 0).toFixed(1)}%`;
