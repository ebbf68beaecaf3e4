// Drives the page in the Chromium that is on the PATH.

import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {chromium} from 'playwright-core';

export const launch = () => chromium.launch({
  executablePath: execFileSync('sh', ['-c', 'command -v chromium'], {encoding: 'utf8'}).trim(),
  args: ['--disable-gpu', '--disable-quic', '--disable-background-networking'],
});

/** @typedef {import('playwright-core').Page} Page */

/**
 * Waits until the timeline shows the present view.
 * @type {(page: Page) => Promise<void>}
 */
export const settle = (page) => page.locator('#timeline[aria-busy="false"]').waitFor();

/**
 * The test fails if the page throws, breaks its security policy or loads from elsewhere.
 * @type {(test: import('node:test').TestContext, browser: import('playwright-core').Browser,
 *     url: string) => Promise<Page>}
 */
export const openPage = async (test, browser, url) => {
  const page = await browser.newPage({viewport: {width: 1280, height: 720}});
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.stack));
  page.on(
      'console', (message) => /Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  page.on(
      'request',
      (request) => request.url().startsWith(url.split('#')[0]) || faults.push(request.url()));
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  await page.goto(url);
  await settle(page);
  return page;
};

/**
 * Waits until an element's text has this in it, and returns all of it.
 * @type {(page: Page, selector: string, text: string|RegExp) => Promise<string>}
 */
export const shows = async (page, selector, text) => {
  const element = page.locator(selector);
  try {
    await element.filter({hasText: text}).waitFor();
  } catch {
    assert.fail(`${selector} lacks "${text}", and has: ${await element.allInnerTexts()}`);
  }
  return element.innerText();
};

/** @type {(page: Page, selector: string) => Promise<string[][]>} */
export const rowsIn = async (page, selector) => {
  const rows = page.locator(`${selector} tbody tr`);
  await rows.first().waitFor();
  return rows.evaluateAll(
      (all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));
};

/** @type {(page: Page, selector: string) => Promise<Record<string, string>>} */
export const factsIn = (page, selector) =>
    page.locator(`${selector} .facts div`)
        .evaluateAll(
            (all) => Object.fromEntries(
                all.map((fact) => [...fact.children].map((part) => part.textContent))));

/**
 * Where the timeline draws a tick in a row of the first track, or in its lane for depth 0.
 * @type {(page: Page, tick: number, depth: number) => Promise<[number, number]>}
 */
export const pointAt = (page, tick, depth) => page.evaluate(async ([tick, depth]) => {
  const {Layout} = await import('./timeline_layout.js');
  const layout = new Layout();
  const {top} = document.getElementById('timeline').getBoundingClientRect();
  return [layout.xOf(tick), top + layout.rowTopOf(layout.tracks[0], depth) + 10];
}, [tick, depth]);

/** @type {(page: Page, name: string) => Promise<void>} */
export const findFunction = async (page, name) => {
  await page.keyboard.press('/');
  await page.keyboard.type(name);
  await page.keyboard.press('Enter');
  await page.locator('#function .facts').waitFor();
};
