// Draws the timeline's axis, and the selection that is made on it.

import {instant, length} from './format.js';
import {recording, wholeRange} from './recording.js';
import {theme} from './theme.js';
import {clamp, RULER_HEIGHT} from './timeline_layout.js';

/** @import {Range} from './state.js' */
/** @import {Layout} from './timeline_layout.js' */

const LEAST_TICK_PIXELS = 125;

/** @type {(layout: Layout) => {step: number, ticks: number[]}} */
const gridOf = (layout) => {
  const least = Math.max(1, layout.ticksPerPixel * LEAST_TICK_PIXELS);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const ticks = [];
  for (let tick = Math.ceil(layout.from / step) * step; tick <= layout.to; tick += step)
    ticks.push(tick);
  return {step, ticks};
};

/** @type {(context: CanvasRenderingContext2D, layout: Layout) => void} */
export const drawGrid = (context, layout) => {
  context.fillStyle = theme.grid;
  for (const tick of gridOf(layout).ticks)
    context.fillRect(Math.round(layout.xOf(tick)), 0, 1, layout.height);
};

/** @type {(context: CanvasRenderingContext2D, layout: Layout) => void} */
export const drawRuler = (context, layout) => {
  const {left, right, width} = layout;
  context.fillStyle = theme.chrome;
  context.fillRect(0, 0, width, RULER_HEIGHT);
  context.fillStyle = theme.line;
  context.fillRect(0, RULER_HEIGHT - 1, width, 1);
  context.fillRect(left - 1, 0, 1, RULER_HEIGHT);
  context.font = `11px ${theme.sans}`;
  const {step, ticks} = gridOf(layout);
  for (const tick of ticks) {
    const x = Math.round(layout.xOf(tick));
    const text = instant(tick, step, layout.to);
    context.fillStyle = theme.line;
    context.fillRect(x, 10, 1, RULER_HEIGHT - 10);
    context.fillStyle = theme.muted;
    if (x + 5 + context.measureText(text).width < width) context.fillText(text, x + 5, 17);
  }
  context.fillStyle = theme.muted;
  context.fillText(`${length(layout.span)} in view`, 12, 17, left - 18);

  // A thin bar says where the view lies in the whole.
  const [first, last] = wholeRange();
  if (layout.span >= recording.to - recording.from) return;
  const scale = (right - left) / (last - first);
  const barWidth = Math.max(6, layout.span * scale);
  context.fillStyle = theme['accent-wash'];
  context.fillRect(left, 0, right - left, 3);
  context.fillStyle = theme.accent;
  context.fillRect(
      Math.min(left + (layout.from - first) * scale, right - barWidth), 0, barWidth, 3);
};

/** @type {(context: CanvasRenderingContext2D, layout: Layout, selection: Range) => void} */
export const drawSelection = (context, layout, [from, to]) => {
  if (to < layout.from || from > layout.to) return;
  const [left, right] =
      [from, to].map((tick) => clamp(layout.xOf(tick), layout.left, layout.right));
  context.fillStyle = theme['accent-wash'];
  context.fillRect(left, 4, right - left, layout.height);
  context.fillStyle = theme.accent;
  if (from >= layout.from) context.fillRect(Math.round(left), 4, 1, layout.height);
  if (to <= layout.to) context.fillRect(Math.round(right), 4, 1, layout.height);
  context.font = `600 11px ${theme.sans}`;
  const text = length(to - from);
  const width = context.measureText(text).width + 14;
  const x = clamp((left + right - width) / 2, layout.left, layout.right - width);
  context.beginPath();
  context.roundRect(x, 7, width, 18, 4);
  context.fill();
  context.fillStyle = theme.paper;
  context.fillText(text, x + 7, 17);
};
