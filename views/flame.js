// Zoom and search for a flame graph. Names are only ever read and written as text.
'use strict';

/**
 * @typedef {{node: SVGElement, label: Element, title: string, name: string, full: string,
 *     left: number, total: number, y: number}} Frame
 */

/** @type {(id: string) => Element} */
const byId = (id) => /** @type {Element} */ (document.getElementById(id));

/** @type {Frame[]} */
const boxes = Array.from(byId('frames').children, (child) => {
  const node = /** @type {SVGElement} */ (child);
  const title = node.children[0].textContent;
  const label = node.children[node.children.length - 1];
  const [name, , full = name] = title.split('\n');
  const {left, total} = node.dataset;
  const y = Number(node.getAttribute('y'));
  return {node, label, title, name, full, left: Number(left), total: Number(total), y};
});
/** @type {Map<?Element, Frame>} */
const frameOf = new Map(boxes.map((frame) => [frame.node, frame]));
const searchBox = /** @type {HTMLInputElement} */ (byId('search'));

/** @type {(name: string, percent: number) => string} */
const fitted = (name, percent) => {
  const pixelsPerLetter = 7.3;
  const room = Math.floor((percent * window.innerWidth / 100 - 6) / pixelsPerLetter);
  const letters = Array.from(name);
  if (letters.length <= room) return name;
  return room < 3 ? '' : `${letters.slice(0, room - 1).join('')}…`;
};

let zoomed = boxes[0];

/** @type {(target: Frame) => void} */
const zoom = (target) => {
  zoomed = target;
  const scale = 100 / Math.max(target.total, 1);
  for (const {node, label, name, left, total, y} of boxes) {
    const overlaps = left < target.left + target.total && target.left < left + total;
    node.classList.toggle('hidden', !overlaps);
    if (!overlaps) continue;
    const isAbove = y < target.y;
    const width = isAbove ? 100 : total * scale;
    node.classList.toggle('above', isAbove);
    node.setAttribute('x', `${isAbove ? 0 : (left - target.left) * scale}%`);
    node.setAttribute('width', `${width}%`);
    label.textContent = fitted(name, width);
  }
};

/** @type {(text: string) => void} */
const search = (text) => {
  const wanted = text.toLowerCase();
  /** @type {Frame[]} */
  const matches = [];
  for (const frame of boxes.slice(1)) {
    const isMatch = wanted !== '' && `${frame.name}\n${frame.full}`.toLowerCase().includes(wanted);
    frame.node.classList.toggle('match', isMatch);
    if (isMatch) matches.push(frame);
  }
  // Skip matches nested in another match, so that their time counts once.
  let end = 0;
  let covered = 0;
  for (const {left, total} of matches.sort((a, b) => a.left - b.left || a.y - b.y)) {
    if (left < end) continue;
    end = left + total;
    covered += total;
  }
  const share = (100 * covered / Math.max(boxes[0].total, 1)).toFixed(1);
  byId('matched').textContent =
      wanted === '' ? '' : `Matches: ${matches.length}, with ${share}% of the total`;
};

/** @type {(event: Event) => Frame|undefined} */
const frameUnder = ({target}) =>
    frameOf.get(target instanceof Element ? target.closest('svg') : null);

document.addEventListener('click', (event) => {
  const frame = frameUnder(event);
  if (frame) zoom(frame);
});
document.addEventListener('mouseover', (event) => {
  const frame = frameUnder(event);
  if (frame) byId('hovered').textContent = frame.title;
});
document.addEventListener('keydown', (event) => {
  if (event.key === 'Escape') zoom(boxes[0]);
});
searchBox.addEventListener('input', () => search(searchBox.value));
window.addEventListener('resize', () => zoom(zoomed));
if (zoomed.total > 0) zoom(zoomed);
