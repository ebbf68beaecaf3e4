// Prints a table of what `pt2calls browse` costs on the recordings that it is given.

import {readFileSync} from 'node:fs';
import path from 'node:path';

import {launch, settle} from './browser.js';
import {run, startServer} from './product.js';

const RUNS = Number(process.env.BENCHMARK_RUNS ?? 2);
const PLACES = [0.1, 0.3, 0.5, 0.7, 0.9];
const WHEEL_TURN = 400;
const MOST_TURNS = 15;
const PATIENCE_MS = 600_000;

const secondsOf = async (work) => {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1e3;
};

const megabytesOf = (pid, file, field) =>
    Number(readFileSync(`/proc/${pid}/${file}`, 'utf8').match(`${field}:\\s*(\\d+)`)[1]) / 1024;

/** From the event to the frame that shows the server's answer, in milliseconds. */
const timeWheel = (page, x, deltaX, deltaY) => page.evaluate(async (turn) => {
  const canvas = document.getElementById('timeline');
  const start = performance.now();
  canvas.dispatchEvent(new WheelEvent('wheel', {...turn, clientY: 200}));
  while (canvas.ariaBusy === 'true') await new Promise(requestAnimationFrame);
  return performance.now() - start;
}, {clientX: x, deltaX, deltaY});

/** At several places it zooms from the whole to a few nanoseconds, and pans at each scale. */
const timeMoves = async (page, afterPlace) => {
  const times = [];
  for (const place of PLACES) {
    const x = 150 + place * 1100;
    for (let turn = 0; turn < MOST_TURNS; ++turn) {
      times.push(await timeWheel(page, x, 0, -WHEEL_TURN));
      times.push(await timeWheel(page, x, turn % 2 === 0 ? WHEEL_TURN : -WHEEL_TURN, 0));
    }
    await afterPlace();
    await page.keyboard.press('0');
    await settle(page);
  }
  return times.sort((a, b) => a - b);
};

const measure = async (file) => {
  const browser = await launch();
  const page = await browser.newPage({viewport: {width: 1280, height: 720}});
  page.setDefaultTimeout(PATIENCE_MS);
  const session = await browser.newBrowserCDPSession();
  const figures = {page: 0};
  const notePageMemory = async () => {
    for (const {type, id} of (await session.send('SystemInfo.getProcessInfo')).processInfo) {
      if (type === 'renderer')
        figures.page = Math.max(figures.page, megabytesOf(id, 'status', 'VmHWM'));
    }
  };
  let server;
  try {
    const showFirstPicture = async () => {
      server = await startServer(`exec pt2calls browse '${file}'`);
      await page.goto(server.url);
      await settle(page);
    };
    run('rm -rf .cache/pt2calls');
    figures.report = await secondsOf(() => run(`pt2calls report --quiet '${file}' >/dev/null`));
    figures.first = await secondsOf(showFirstPicture);
    figures.calls = parseInt((await page.locator('#summary').textContent()).replaceAll(',', ''));
    figures.flame = await secondsOf(() => page.locator('#flame canvas').waitFor());
    const times = await timeMoves(page, notePageMemory);
    [figures.median, figures.worst] = [times[times.length >> 1], times.at(-1)];
    await page.keyboard.press('2');
    await page.locator('#table tbody').waitFor();
    await notePageMemory();
    figures.server = megabytesOf(server.pid, 'status', 'VmHWM');
    figures.spooled = Number(run(`find -L /proc/${server.pid}/fd -links 0 -type f -printf '%s\\n' |
                                  awk '{ sum += $1 } END { print sum / 1048576 }'`));
    await server.stop();
    await page.goto('about:blank');
    figures.cached = await secondsOf(showFirstPicture);
    return figures;
  } finally {
    await browser.close();
    await server?.stop();
  }
};

console.log(
    '| Recording | Calls | `report` | First picture | As a ratio | Cached | ' +
    'Flame graph, after that | Zoom or pan, median and worst | Server | Page | `$TMPDIR` |\n|---|' +
    '--:|'.repeat(10));
for (const file of process.argv.slice(2).map((name) => path.resolve(name))) {
  const runs = [];
  while (runs.length < RUNS) runs.push(await measure(file));
  const least = (name) => Math.min(...runs.map((figures) => figures[name]));
  const most = (name) => Math.round(Math.max(...runs.map((figures) => figures[name])));
  const cells = [
    path.basename(file, '.data'), `${Math.round(most('calls') / 1e6)} M`,
    `${least('report').toFixed(1)} s`, `${least('first').toFixed(1)} s`,
    (least('first') / least('report')).toFixed(1), `${least('cached').toFixed(1)} s`,
    `${least('flame').toFixed(1)} s`, `${most('median')} ms, ${most('worst')} ms`,
    `${most('server')} MB`, `${most('page')} MB`, `${most('spooled')} MB`
  ];
  console.log(`| ${cells.join(' | ')} |`);
}
