// Added to a flame graph, this uses it as a person would and reports what it then shows.
'use strict';

/** @type {(name: string) => Element} */
const drawn = (name) => Array.from(document.querySelectorAll('#frames title'))
                            .find((title) => title.textContent.startsWith(`${name}\n`))
                            .parentNode;
/** @type {(name: string) => number} */
const share = (name) => Math.round(
    100 * drawn(name).lastChild.previousSibling.getBoundingClientRect().width / window.innerWidth);
/** @type {(name: string, type: string) => void} */
const point = (name, type) => {
  drawn(name).lastChild.dispatchEvent(new MouseEvent(type, {bubbles: true}));
};

const hostile = '</script>]]><script>throw&"1';
const seen = {
  scripts: document.querySelectorAll('script').length,
  before: share(hostile)
};
point(hostile, 'click');
seen.zoomed = [share(hostile), share('operator<'), share('main')];
seen.isText = drawn(hostile).lastChild.textContent === hostile;
document.dispatchEvent(new KeyboardEvent('keydown', {key: 'Escape'}));
seen.after = share(hostile);
point('operator<', 'mouseover');
seen.hovered = document.getElementById('hovered').textContent;
document.getElementById('search').value = 'OPERATOR<';
document.getElementById('search').dispatchEvent(new Event('input'));
seen.marked = document.querySelectorAll('.match').length;
seen.matched = document.getElementById('matched').textContent;
document.documentElement.setAttribute('data-seen', btoa(JSON.stringify(seen)));
