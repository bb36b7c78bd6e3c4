import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { LakegateClient } from '../../src/index.ts';
import { lakegate } from '../support/cli.ts';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { createKey } from '../support/keys.ts';
import { pathsIn, textIn } from '../support/lake.ts';
import { runWorker } from '../support/worker.ts';

const root = mkdtempSync(join(tmpdir(), 'lakegate-send-'));
let gateway: Gateway;
let key: string;
beforeAll(async () => {
  gateway = await startGateway();
  ({ key } = await createKey(gateway, ['shop/*'], ['write']));
});
afterAll(async () => {
  await gateway.stop();
  rmSync(root, { recursive: true });
});

function write(files: Record<string, string | Uint8Array>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
}

const send = (line: string, options = {}) =>
  lakegate(['send', ...line.split(' ')], {
    cwd: root,
    env: { LAKEGATE_URL: gateway.url, LAKEGATE_KEY: key },
    ...options,
  });

test.each(['order-1', 'Köln/注文 🧾', ' a+b&c=%41 ', 'é'])(
  'the id "%s" arrives as it is',
  async (id) => {
    const client = new LakegateClient({ url: gateway.url, key });
    const { status, path } = await client.send('shop/ids', { b: new Date(0), a: 1 }, { id });
    expect([status, (await gateway.lake.head(path))?.metadata.id]).toEqual(['created', id]);
    expect(JSON.parse(await textIn(gateway.lake, path))).toEqual({
      a: 1,
      b: '1970-01-01T00:00:00.000Z',
    });
    await expect(
      client.send('shop/ids', 'a: [', { id, contentType: 'text/yaml' })
    ).rejects.toMatchObject({ status: 400, line: 1 });
  }
);

test('the built client sends from inside a Worker', async () => {
  const folder = join(root, 'worker');
  cpSync('dist/workerd', join(folder, 'lakegate'), { recursive: true });
  write({
    'worker/index.js': `import { LakegateClient } from './lakegate/index.js';
      export default { fetch: async (_, { url, key }) =>
        Response.json(await new LakegateClient({ url, key }).send('shop/worker', { a: 1 })) };`,
  });
  const worker = await runWorker(folder, { env: { url: gateway.url, key } });
  const receipt = await (await fetch(worker.url)).json().finally(() => worker.runtime.dispose());
  expect(await textIn(gateway.lake, receipt.path)).toBe('{\n  "a": 1\n}\n');
});

test('each file of several folders lands once, from wherever the command runs', async () => {
  write({
    'one/a.json': '{"a":1}',
    'one/a.yaml': 'a: 1',
    'one/deep/a.json': '{"a":1}',
    'one/ROWS.CSV.gz': gzipSync('a,b\n1,2\n'),
    'one/b.json.br': brotliCompressSync('{"b":1}'),
    'one/.env.json': '{"hidden":1}',
    'two/a.json': '{"a":1}',
    'three/a.json': '{"a":2}',
  });
  const first = await send('shop/files one two three one/a.json');
  expect([first.code, first.stderr]).toEqual([0, '7 landed, 0 already there\n']);
  const paths = await pathsIn(gateway.lake, 'raw/shop/files/');
  expect(
    paths
      .map((path) => path.split('.').at(-1))
      .sort()
      .join()
  ).toBe('json,json,json,json,json,ndjson,yaml');
  const again = await send(`shop/files ../three/ . ${root}/one`, { cwd: join(root, 'two') });
  expect([again.code, again.stderr]).toEqual([0, '0 landed, 7 already there\n']);
});

test('each standard input is an event of its own, unless --id says otherwise', async () => {
  const results = [];
  for (const more of ['', '', ' - --id mine', ' --id mine']) {
    results.push(JSON.parse((await send(`shop/piped --json${more}`, { input: '{"a":1}' })).stdout));
  }
  expect(results).toMatchObject([
    { status: 'created' },
    { status: 'created' },
    { status: 'created', path: 'raw/shop/piped/mine.json' },
    { status: 'already_exists' },
  ]);
});

test('standard input that may have landed is told its id', async () => {
  const dropping = createServer((socket) => socket.destroy());
  await once(dropping.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${dropping.address().port}`;
  const { code, stderr } = await send(`shop/piped --retries 0 --url ${url}`, { input: '{}' });
  dropping.close();
  expect([code, stderr]).toEqual([2, expect.stringMatching(/again with --id [\da-f-]{36}/)]);
});

test('what does not land is named, the rest lands, and the exit code is 1', async () => {
  write({
    'mixed/bad.json': '{\n"a":}',
    'mixed/good.json': '{}',
    'mixed/huge.json': new Uint8Array(26 * 2 ** 20),
    'mixed/notes.md': '# Notes',
    'mixed/rows.ndjson': '{"a":1}\n{oops\n',
  });
  symlinkSync('good.json', join(root, 'mixed/link.json'));
  const { code, stderr } = await send('shop/mixed mixed');
  expect(code).toBe(1);
  for (const part of [
    'bad.json:2:5',
    'rows.ndjson:2',
    'skipped  mixed/notes.md',
    'lakegate upload',
  ]) {
    expect(stderr).toContain(part);
  }
  expect(stderr).toContain('2 landed, 0 already there, 2 refused, 1 skipped, 1 records rejected');
});

test('a fault that every file would meet stops the run with 2', async () => {
  write({ 'many/1.json': '1', 'many/2.json': '2', 'many/3.json': '3' });
  const { code, stderr } = await send('hr/pay many --concurrency 1');
  expect(code).toBe(2);
  expect(stderr).toContain('1 failed, 2 not tried');
});

test('it ends when a large file is refused before it is read', async () => {
  write({ 'large.json': `"${'x'.repeat(20e6)}"` });
  const { code, stderr } = await send('hr/pay large.json');
  expect([code, stderr]).toEqual([2, expect.stringContaining('(forbidden)')]);
});
