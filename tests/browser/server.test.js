// The server by itself: its pictures against JSON Lines, its guards, and its command line.

import assert from 'node:assert/strict';
import {existsSync} from 'node:fs';
import http from 'node:http';
import {before, test} from 'node:test';

import {launch, settle} from './browser.js';
import {ask, browse, command, emulate, framesOf, originOf, run, simulate, startServer} from './product.js';

before(() => {
  simulate('hello', 'hello.c');
  emulate('crowd', 'workloads/crowd.c', 'together 3 12', 'cpus=2,cyc=1,overflow_every=100000');
  // It is large enough for the cache, and for its totals to go to the workers.
  emulate('large', 'workloads/crowd.c', 'together 3 1000', 'cpus=2,migrate_every=20');
});

/** The server is on this machine, whatever the Host header says. */
const statusOf = (url, path, options = {}) => new Promise((resolve, reject) => {
  const {hostname, port} = new URL(url);
  http.request({hostname, port, path, agent: false, ...options}, (response) => {
        response.resume();
        resolve(response.statusCode);
      }).on('error', reject).end();
});

const failureOf = (script) => run(`${script} 2>&1 >/dev/null && echo done || echo "status $?"`);

test(
    'at every scale a picture has all calls of a step or more, and hides none of the rest',
    async (t) => {
      const {url} = await browse(t, 'crowd.data --names full');
      const {threads, functions, to: last} = await ask(url, 'overview');
      const frames = framesOf('crowd.data', originOf('crowd.data', 'qsort'));
      const tracks = threads.map(({id, depth}) => `${id}:1:${depth}`).join();
      let compared = 0;
      for (let span = last; span > 20; span = Math.floor(span / 3)) {
        const to = Math.floor((last - span) * 0.6) + span;
        const picture =
            await ask(url, `timeline?from=${to - span}&to=${to}&pixels=100&tracks=${tracks}`);
        const {from, step} = picture;
        assert.equal(step, Math.ceil(span / 100));
        picture.tracks.forEach(({slices, skyline}, index) => {
          const own = frames.filter(
              ({tid, start, end}) => tid === threads[index].tid && start <= to && end >= from);
          const drawn =
              Array.from({length: slices.length / 5}, (_, at) => slices.slice(5 * at, 5 * at + 4));
          assert.deepEqual(
              drawn
                  .map(([start, end, depth,
                         func]) => `${start} ${end} ${depth} ${functions[func].name}`)
                  .sort(),
              own.filter(({start, end}) => end - start >= step)
                  .map(({start, end, depth, name}) => `${start} ${end} ${depth} ${name}`)
                  .sort());
          const deepest = skyline.map(() => 0);
          for (const {start, end, depth} of own) {
            for (const tick of [start, end].filter((one) => one >= from && one <= to)) {
              const column = Math.floor((tick - from) / step);
              deepest[column] = Math.max(deepest[column], depth);
            }
          }
          // A summary may spill into the next step.
          for (let column = 1; column < skyline.length - 2; ++column) {
            assert.ok(skyline[column] >= deepest[column]);
            assert.ok(skyline[column] <= Math.max(...deepest.slice(column - 1, column + 2)));
          }
          compared += drawn.length;
        });
      }
      // It is about 1,100, and depends on how the threads were scheduled.
      assert.ok(compared > 300);
    });

test(
    'the figures of a recording with gaps are those of the commands, with any filter',
    async (t) => {
      for (const filter
               of ['', '--root work --exclude rand_r', '--time 100us,300us --tail-calls sibling']) {
        const {url} = await browse(t, `crowd.data --names full ${filter}`);
        const {functions} = await ask(url, 'overview');
        const nested = filter.includes('--tail-calls') ? '' : '--tail-calls nested';
        assert.deepEqual(
            (await ask(url, 'table'))
                .map(
                    (row) =>
                        [functions[row.function].name, row.calls, row.total, row.self, row.max,
                         row.isGuess]),
            command(`report crowd.data ${nested} ${filter}`)
                .functions.map(
                    (row) =>
                        [row.function, row.calls, row.total_ns, row.self_ns, row.max_ns,
                         row.guess]));
        const {steps} = await ask(
            url, `function?function=${functions.findIndex(({name}) => name === 'qsort_r')}`);
        assert.deepEqual(
            steps.filter(({calls}) => calls > 0).map(({from, to, calls}) => ({from, to, calls})),
            command(`list qsort_r crowd.data ${filter}`).histogram);
      }
    });

/** Answers of all kinds that read the calls. */
const answersAbout = async (url) => {
  const {threads, functions, to} = await ask(url, 'overview');
  const func = functions.findIndex(({name}) => name === 'qsort_r');
  const thread = threads.at(-1);
  const middle = Math.floor(to / 2);
  const {name} = await ask(url, `find?way=at&thread=${thread.id}&tick=${middle}&depth=1`);
  const inner = await ask(url, `find?way=next&function=${func}&tick=${middle}`);
  const answers = [functions, threads];
  for (const question
           of ['graph', 'table', `graph?call=${name}`, `graph?call=${inner.name}`,
               `call?call=${inner.name}`, `function?function=${func}`,
               `comparison?call=${inner.name}`])
    answers.push(await ask(url, question));
  for (const [from, until] of [[middle, middle + 50_000], [Math.floor(to / 10), to - 1000]]) {
    const rows = await ask(url, `table?from=${from}&to=${until}`);
    answers.push(rows.sort((a, b) => a.function - b.function));
    const {tracks} =
        await ask(url, `timeline?from=${from}&to=${until}&pixels=2000&tracks=${thread.id}:1:20`);
    const {slices} = tracks[0];
    answers.push(
        Array.from({length: slices.length / 5}, (_, at) => slices.slice(5 * at, 5 * at + 5))
            .sort());
  }
  return answers;
};

const spooledBytesOf = (pid) => Number(run(`find -L /proc/${
    pid}/fd -links 0 -type f -printf '%s\\n' | awk '{ sum += $1 } END { print sum + 0 }'`));

// A depth that no call reaches keeps every call, but makes the server store them all itself.
test('answers from the index, new or cached, are those from a log of every call', async (t) => {
  for (const place of ['nested', 'sibling']) {
    const words = `large.data --tail-calls ${place}`;
    const expected = await answersAbout((await browse(t, `${words} --depth 1000`)).url);
    assert.ok(expected.at(-1).length > 100);
    run('rm -rf .cache');
    assert.deepEqual(await answersAbout((await browse(t, words)).url), expected);
    run('ln -f .cache/pt2calls/* held');
    assert.deepEqual(await answersAbout((await browse(t, words)).url), expected);
    run('[[ $(echo .cache/pt2calls/*) -ef held ]]');
  }
});

test('calls are not kept on disk, unless a filter chooses among them', async (t) => {
  emulate('many', 'workloads/plt_loop.c', '4000000', 'seed=1');
  const sizes = [];
  for (const filter of ['', '--depth 1000']) {
    const {url, pid} = await browse(t, `many.data ${filter}`);
    await ask(url, 'overview');
    sizes.push(spooledBytesOf(pid));
  }
  assert.equal(sizes[0], 0);
  assert.ok(sizes[1] > 0);
});

test('a file that is overwritten under the server gives errors, and ends nothing', async (t) => {
  const zero = (file) =>
      `dd if=/dev/zero of=${file} bs=1M seek=1 count=13 conv=notrunc status=none`;
  run('cp large kept');
  t.after(() => run('cp kept large'));
  for (const change
           of [zero('passing.data'), `mv passing.data old.data; ${zero('old.data')}`,
               'echo >large']) {
    run('cp large.data passing.data');
    const {url} = await browse(t, 'passing.data');
    const {threads, to} = await ask(url, 'overview');
    run(change);
    const from = Math.floor(to / 2);
    const tracks = `${threads.at(-1).id}:1:9`;
    for (const question
             of [`timeline?from=${from}&to=${from + 9000}&pixels=100&tracks=${tracks}`, 'graph']) {
      const response = await fetch(`${url}api/${question}`);
      assert.match(await response.text(), /"error":".*: this file was overwritten/, change);
    }
    await ask(url, 'overview');
  }
});

test('so does a program that is overwritten under another name, or for its lines', async (t) => {
  run('cp large kept');
  t.after(() => run('cp kept large'));
  const renamed = await browse(t, 'large.data');
  const {threads, to} = await ask(renamed.url, 'overview');
  const from = Math.floor(to / 2);
  const thread = threads.at(-1).id;
  run('mv large old; dd if=/dev/zero of=old bs=$(stat -c %s old) count=1 conv=notrunc status=none');
  const near = `timeline?from=${from}&to=${from + 9000}&pixels=100&tracks=${thread}:1:9`;
  assert.match(await (await fetch(`${renamed.url}api/${near}`)).text(), /"error":".*overwritten/);

  run('cp kept large');
  const stored = await browse(t, 'large.data --plt hide');
  await ask(stored.url, 'overview');
  run('echo >large');
  const call = `find?way=at&thread=${thread}&tick=${from}&depth=3`;
  assert.match(await (await fetch(`${stored.url}api/${call}`)).text(), /"error":".*overwritten/);
  await ask(stored.url, 'overview');
});

test('a saved page is the same with any number of jobs', () => {
  const words = 'large.data --no-cache --time 1ms,1100us';
  run(`pt2calls browse ${words} --jobs 1 -o one.html; pt2calls browse ${words} --jobs 4 -o four.html
       cmp one.html four.html`);
});

test('next and previous visit each call of a function in all threads', async (t) => {
  const {url} = await browse(t, 'crowd.data');
  const {functions, to} = await ask(url, 'overview');
  const func = functions.findIndex(({name}) => name === 'qsort_r');
  const walk = async (way, tick) => {
    const ids = [];
    const search = `find?way=${way}&function=${func}&tick=${tick}`;
    for (let call = await ask(url, search); call;
         call = await ask(url, `${search}&call=${call.name}`))
      ids.push(call.id);
    return ids;
  };
  const ids = command('list qsort_r crowd.data')
                  .calls.sort((a, b) => a.start_ns - b.start_ns)
                  .map(({id}) => id);
  assert.ok(ids.length > 30);
  assert.deepEqual(await walk('next', 0), ids);
  assert.deepEqual(await walk('previous', to), ids.reverse());
});

test('with no clock, lengths are instructions', async (t) => {
  simulate('untimed', 'hello.c', 'tsc=0,mtc=0');
  const {url} = await browse(t, 'untimed.data --names full');
  const {functions, hasTime} = await ask(url, 'overview');
  assert.equal(hasTime, false);
  assert.deepEqual(
      (await ask(url, 'table')).map((row) => [functions[row.function].name, row.total]),
      command('report untimed.data --tail-calls nested')
          .functions.map((row) => [row.function, row.insns]));
});

test('it answers only on the loopback address, to its token and its own names', async (t) => {
  const {url, pid} = await browse(t, 'hello.data');
  const {pathname: root, port} = new URL(url);
  assert.match(url, /^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{32}\/$/);
  assert.notEqual(new URL((await browse(t, 'hello.data')).url).pathname, root);
  assert.match(
      run(`ss -Hltnp | grep 'pid=${pid},'`), new RegExp(`^[^\\n]* 127.0.0.1:${port} [^\\n]*\\n$`));

  assert.equal(await statusOf(url, root, {headers: {host: 'localhost:8000'}}), 200);
  for (const host of ['example.test', `localhost.example.test:${port}`, 'localhost:1@example.test'])
    assert.equal(await statusOf(url, root, {headers: {host}}), 403, host);
  for (const path of ['/', '/main.js', '/api/overview', `/${'0'.repeat(32)}/`, root.slice(0, -2)])
    assert.equal(await statusOf(url, path), 403, path);
  for (const path of ['../hello.data', '/etc/passwd', '%2e%2e/hello'])
    assert.equal(await statusOf(url, root + path), 404, path);
  const policy = (await fetch(url)).headers.get('content-security-policy');
  assert.match(policy, /^default-src 'none'; script-src 'self';/);
  assert.doesNotMatch(policy, /unsafe|\*/);
});

test('a bad request gets a 400, and the next good one an answer', async (t) => {
  const {url} = await browse(t, 'hello.data');
  const {pathname: root} = new URL(url);
  const {threads: [{id}]} = await ask(url, 'overview');
  const view = 'timeline?from=0&to=100&pixels=10&tracks=';
  for (const question
           of ['nothing', 'overview?frames=other', 'timeline', `${view}99:1:2`, `${view}${id}:2:1`,
               `${view}${id}:1:100000`, `${view}${id}`, `${view}&pixels=11`,
               'timeline?from=5&to=5&pixels=1&tracks=', 'timeline?from=0&to=9&pixels=0&tracks=',
               'timeline?from=-1&to=9&pixels=1&tracks=', 'graph?from=1', 'table?from=9&to=1',
               'graph?from=0&to=99999999999999999999', 'function?function=99999',
               'call?call=/etc/passwd', `source?call=${id}:999999999`, 'find?way=up',
               `find?way=at&thread=${id}&tick=1&depth=0`])
    assert.equal(await statusOf(url, `${root}api/${question}`), 400, question);
  assert.equal(await statusOf(url, root, {method: 'POST'}), 400);
  assert.equal(await statusOf(url, root, {headers: {range: 'bytes=99999-'}}), 400);
  assert.equal((await ask(url, `${view}${id}:1:2`)).tracks.length, 1);
});

test('source is served only from a regular text file', async (t) => {
  run(`cp $TESTDATA/{hello.c,sample.h} .; gcc -O2 -g $PWD/hello.c -o copied -Wl,-z,now
       pt2calls simulate --start-at main -o copied.data -- ./copied`);
  const [{id}] = command('list main copied.data').calls;
  const linesAfter = async (script) => {
    run(script);
    const {url} = await browse(t, 'copied.data');
    await ask(url, 'overview');
    return (await ask(url, `source?call=${id}`)).files[0].lines.length;
  };
  assert.ok(await linesAfter('true') > 0);
  assert.equal(await linesAfter('cp copied hello.c'), 0);
  assert.equal(await linesAfter('rm hello.c; mkfifo hello.c'), 0);
});

test('work reports its progress, and ends when its client leaves', async (t) => {
  emulate('slow', 'browsed.c', '80000');
  const {url} = await browse(t, 'slow.data --engine libipt --jobs 1');
  await ask(url, 'overview');
  const controller = new AbortController();
  const response = await fetch(`${url}api/overview?frames=inline`, {signal: controller.signal});
  const {value} = await response.body.pipeThrough(new TextDecoderStream()).getReader().read();
  assert.match(value, /^\{"progress":0\.\d+/);
  controller.abort();
  // One index is made at a time, so the first has been finished or given up once this has come.
  await ask(url, 'overview?frames=');
  assert.equal((await fetch(`${url}api/table?frames=inline`)).status, 409);
});

test('a recording from a pipe can be opened again for a switch', async (t) => {
  const {url, stop} = await startServer('exec pt2calls browse - < <(cat hello.data)');
  t.after(stop);
  const hasStubs = async (frames) => (await ask(url, `overview?frames=${frames}`))
                                         .functions.some(({name}) => name.endsWith('@plt'));
  assert.deepEqual([await hasStubs('plt'), await hasStubs('')], [true, false]);
});

test('the browser is opened only where there is a display and no --no-open', async () => {
  run(`mkdir bin; printf '#!/bin/sh\\necho "$1" >>opened\\n' >bin/xdg-open; chmod +x bin/xdg-open`);
  for (const [display, option] of [['', ''], [':99', '--no-open'], [':99', '']]) {
    const server = await startServer(
        `PATH=$PWD/bin:$PATH DISPLAY=${display} exec pt2calls browse hello.data ${option}`);
    await ask(server.url, 'overview');
    await server.stop();
  }
  assert.equal(run('until [[ -s opened ]]; do sleep 0.1; done; wc -l <opened'), '1\n');
});

test('the opener gets a private page that leads to the URL, and leaves nothing behind', async (t) => {
  run(`mkdir spy; printf '#!/bin/sh\\necho $$ "$@" >seen\\n' >spy/xdg-open; chmod +x spy/xdg-open`);
  const {url, stop} =
      await startServer('umask 0; PATH=$PWD/spy:$PATH DISPLAY=:99 exec pt2calls browse hello.data');
  t.after(stop);
  const [pid, file, ...rest] =
      run('until [[ -s seen ]]; do sleep 0.1; done; cat seen').trim().split(' ');
  assert.deepEqual(rest, []);
  assert.ok(!file.includes(new URL(url).pathname.replaceAll('/', '')), file);
  assert.equal(run(`stat -c %a ${file}`), '600\n');
  // A process that nobody has waited for stays in /proc.
  run(`timeout 60 sh -c 'while [ -e /proc/${pid} ]; do sleep 0.1; done'`);

  const browser = await launch();
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(`file://${file}`, {waitUntil: 'commit'});
  await settle(page);
  assert.ok(page.url().startsWith(url), page.url());
  await stop();
  assert.ok(!existsSync(file));
});

test('bad input is an error at once', async (t) => {
  const {port} = new URL((await browse(t, 'hello.data')).url);
  assert.match(
      failureOf(`pt2calls browse hello.data --port ${port}`), /in use.*--port.*\nstatus 2/);
  assert.match(failureOf('pt2calls browse hello.data --port 70000'), /--port.*status 2/s);
  assert.match(failureOf('pt2calls browse absent.data'), /absent.data: no such file.*status 2/s);
  assert.match(
      failureOf('pt2calls browse hello.data --call 1:99999999'), /no call has this id.*status 2/s);
});

test('other commands do not load the web server\'s libraries', () => {
  assert.doesNotMatch(run('ldd $BUILD/pt2calls'), /httplib|ssl/);
});
