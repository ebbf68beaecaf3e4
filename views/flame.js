// Zoom and search for a flame graph. Names are only ever read and written as text.
'use strict';

/** @typedef {{node: SVGElement, name: string, left: number, total: number, y: number}} Frame */

/** @type {Frame[]} */
const frames = Array.from(document.getElementById('frames').children, (node) => {
  const name = node.firstChild.textContent.split('\n')[0];
  const {left, total} = node.dataset;
  return {node, name, left: Number(left), total: Number(total), y: Number(node.getAttribute('y'))};
});
/** @type {Map<Element, Frame>} */
const frameOf = new Map(frames.map((frame) => [frame.node, frame]));
const searchBox = /** @type {HTMLInputElement} */ (document.getElementById('search'));

/** @type {(target: Frame) => void} */
const zoom = (target) => {
  const scale = 100 / Math.max(target.total, 1);
  for (const {node, name, left, total, y} of frames) {
    const overlaps = left < target.left + target.total && target.left < left + total;
    node.classList.toggle('hidden', !overlaps);
    if (!overlaps) continue;
    const isAbove = y < target.y;
    const width = isAbove ? 100 : total * scale;
    node.classList.toggle('above', isAbove);
    node.setAttribute('x', `${isAbove ? 0 : (left - target.left) * scale}%`);
    node.setAttribute('width', `${width}%`);
    node.lastChild.textContent = width >= 1 ? name : '';
  }
};

/** @type {(text: string) => void} */
const search = (text) => {
  const wanted = text.toLowerCase();
  /** @type {Frame[]} */
  const matches = [];
  for (const frame of frames.slice(1)) {
    const isMatch = wanted !== '' && frame.name.toLowerCase().includes(wanted);
    frame.node.classList.toggle('match', isMatch);
    if (isMatch) matches.push(frame);
  }
  // A match within a match counts once.
  let end = 0;
  let covered = 0;
  for (const {left, total} of matches.sort((a, b) => a.left - b.left || a.y - b.y)) {
    if (left < end) continue;
    end = left + total;
    covered += total;
  }
  const share = (100 * covered / Math.max(frames[0].total, 1)).toFixed(1);
  document.getElementById('matched').textContent =
      wanted === '' ? '' : `Matches: ${matches.length}, with ${share}% of the total`;
};

document.addEventListener('click', (event) => {
  const frame = frameOf.get(event.target.closest('svg'));
  if (frame) zoom(frame);
});
document.addEventListener('mouseover', (event) => {
  const frame = frameOf.get(event.target.closest('svg'));
  if (frame) document.getElementById('hovered').textContent = frame.node.firstChild.textContent;
});
document.addEventListener('keydown', (event) => {
  if (event.key === 'Escape') zoom(frames[0]);
});
searchBox.addEventListener('input', () => search(searchBox.value));
