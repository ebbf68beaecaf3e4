// Light or dark, and the colours that the canvases draw with.

import {notify} from './state.js';

/** @import {Func} from './types.js' */

const NAMES = /** @type {const} */ ([
  'paper',        'chrome',      'line',    'grid',  'ink',     'muted',
  'accent',       'accent-wash', 'skyline', 'hatch', 'off-cpu', 'off-cpu-wash',
  'gap',          'gap-wash',    'guess',   'probe', 'trigger', 'slice-lightness',
  'slice-chroma', 'sans',        'mono'
]);
// Pure red is left to gaps.
const HUES = [45, 70, 95, 125, 150, 175, 200, 225, 250, 275, 305, 340];
const prefersDark = matchMedia('(prefers-color-scheme: dark)');

/** The variables of theme.css. */
export const theme = /** @type {Record<typeof NAMES[number], string>} */ ({});
/** @type {WeakMap<Func, string>} */
let colours = new WeakMap();

const apply = () => {
  const root = document.documentElement;
  root.dataset.theme = sessionStorage.getItem('theme') ?? (prefersDark.matches ? 'dark' : 'light');
  const style = getComputedStyle(root);
  for (const name of NAMES) theme[name] = style.getPropertyValue(`--${name}`);
  colours = new WeakMap();
  notify();
};

export const switchTheme = () => {
  sessionStorage.setItem(
      'theme', document.documentElement.dataset.theme === 'dark' ? 'light' : 'dark');
  apply();
};

/**
 * A function has the same hue in every view and every recording.
 * @type {(func: Func) => number}
 */
export const hueOf = (func) => {
  let hash = 0;
  for (const letter of func.name) hash = (hash * 31 + letter.charCodeAt(0)) % 1000003;
  return HUES[hash % HUES.length];
};

/** @type {(func: Func) => string} */
export const colourOf = (func) => {
  let colour = colours.get(func);
  if (colour === undefined) {
    const chroma = Number(theme['slice-chroma']) * (func.isInlined ? 0.5 : 1);
    colour = `oklch(${theme['slice-lightness']} ${chroma} ${hueOf(func)})`;
    colours.set(func, colour);
  }
  return colour;
};

prefersDark.addEventListener('change', apply);
apply();
