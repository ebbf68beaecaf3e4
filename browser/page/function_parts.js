// How the views show a function: as text, and as a box on a canvas.

import {make, span} from './dom.js';
import {colourOf, hueOf, theme} from './theme.js';

/** @import {Child} from './dom.js' */
/** @import {Func} from './types.js' */

export const ROW_HEIGHT = 18;
export const GUESS_NOTE = '~ marks a figure that includes a guess, or that a gap touches.';

/** @type {(func: Func) => string} */
const classesOf = (func) => `name clipped ${func.isInlined ? 'inlined' : ''}`;

/** @type {(func: Func) => string} */
export const placeOf = (func) => `${func.module}${func.isInlined ? ', inlined' : ''}`;

/** @type {(func: Func) => HTMLElement} */
const swatchOf = (func) => {
  const swatch = span('', 'swatch');
  swatch.style.setProperty('--hue', String(hueOf(func)));
  return swatch;
};

/** @type {(func: Func) => HTMLElement} */
export const nameOf = (func) =>
    make('span', {className: classesOf(func), title: func.fullName}, swatchOf(func), func.name);

/** @type {(func: Func, onclick: () => void) => HTMLElement} */
export const linkTo = (func, onclick) => make(
    'button', {className: `link ${classesOf(func)}`, title: func.fullName, onclick}, swatchOf(func),
    func.name);

/**
 * The first lines of a tooltip.
 * @type {(func: Func) => Child[]}
 */
export const headingOf = (func) => {
  const longest = 300;
  const fullName =
      func.fullName.length > longest ? `${func.fullName.slice(0, longest)}…` : func.fullName;
  return [
    span(func.name, 'name'), func.fullName !== func.name && span(fullName, 'name muted'),
    span(placeOf(func), 'muted')
  ];
};

/** Draws boxes of one row's height, with as much of a name as fits. */
export class BoxPainter {
  /** @param {CanvasRenderingContext2D} context */
  constructor(context) {
    this.context = context;
    this.font = context.font = `11px ${theme.mono}`;
    this.letterWidth = context.measureText('m').width;
  }

  /**
   * @param {Func} func
   * @param {number} left
   * @param {number} right
   * @param {number} top
   * @param {boolean} isGuess
   */
  box(func, left, right, top, isGuess, isStressed = false) {
    const {context} = this;
    const width = right - left > 3 ? right - left - 1 : right - left;
    context.fillStyle = isStressed ? theme.accent : colourOf(func);
    context.fillRect(left, top, width, ROW_HEIGHT - 1);
    if (isGuess) {
      context.fillStyle = theme.guess;
      for (let x = left; x < left + width; x += 6)
        context.fillRect(x, top + ROW_HEIGHT - 3, Math.min(3, left + width - x), 2);
    }
    const text = `${isGuess ? '~' : ''}${func.name}`;
    this.label(text, left, right, top, func.isInlined, isStressed ? theme.paper : theme.ink);
  }

  /**
   * @param {string} text
   * @param {number} left
   * @param {number} right
   * @param {number} top
   */
  label(text, left, right, top, isItalic = false, ink = theme.ink) {
    const {context} = this;
    const room = Math.floor((right - left - 7) / this.letterWidth);
    if (room < Math.min(3, text.length)) return;
    if (isItalic) context.font = `italic ${this.font}`;
    context.fillStyle = ink;
    const fitted = text.length <= room ? text : `${text.slice(0, room - 1)}…`;
    context.fillText(fitted, left + 4, top + ROW_HEIGHT / 2, right - left - 6);
    if (isItalic) context.font = this.font;
  }

  /**
   * @param {number} left
   * @param {number} right
   * @param {number} top
   */
  outline(left, right, top) {
    this.context.strokeStyle = theme.ink;
    this.context.lineWidth = 2;
    this.context.strokeRect(left, top, Math.max(right - left - 1, 1), ROW_HEIGHT - 1);
  }
}
