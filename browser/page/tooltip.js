import {byId, fill, make} from './dom.js';

/** @import {Child} from './dom.js' */

const MARGIN = 14;

export const hideTooltip = () => void (byId('tooltip').hidden = true);

/**
 * Shows some lines beside a point of the window. The first is the heading.
 * @type {(x: number, y: number, lines: Child[]) => void}
 */
export const showTooltip = (x, y, lines) => {
  const tooltip = byId('tooltip');
  fill(tooltip, ...lines.map((line) => line && make('div', {}, line)));
  tooltip.hidden = false;
  const {offsetWidth: width, offsetHeight: height} = tooltip;
  const left = Math.max(0, Math.min(x + MARGIN, window.innerWidth - width - MARGIN));
  const top = y + MARGIN + height < window.innerHeight ? y + MARGIN : y - MARGIN - height;
  tooltip.style.translate = `${Math.round(left)}px ${Math.round(Math.max(0, top))}px`;
};
