import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, it } from 'vitest';
import { zip } from '../formats/archives.ts';
import { workbookOf } from '../formats/xlsx/workbooks.ts';
import { CLI, lakegate } from '../support/cli.ts';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { createKey } from '../support/keys.ts';
import { freshLake, pathsIn } from '../support/lake.ts';
import { type SeenRequest, startProxy } from '../support/proxy.ts';
import {
  batchesOf,
  csvOf,
  eventually,
  keptBytes,
  MIB,
  scratch,
  sha256,
  startSigningGateway,
} from './support.ts';

const { folder, file } = scratch();
const states = join(folder, 'lakegate', 'uploads');
let gateway: Gateway;
let proxy: Awaited<ReturnType<typeof startProxy>>;
let env: Record<string, string>;

beforeAll(async () => {
  proxy = await startProxy((await freshLake()).sasUrl);
  const streams = { 'shop/brief': { uploads: { urlSeconds: 3 } } };
  gateway = await startSigningGateway({ sasUrl: proxy.sasUrl, config: { streams } });
  const { key } = await createKey(gateway, ['shop/*'], ['write']);
  env = { LAKEGATE_URL: gateway.url, LAKEGATE_KEY: key, XDG_STATE_HOME: folder };
});
beforeEach(() => {
  proxy.fault = () => undefined;
  proxy.requests.length = 0;
});
afterAll(async () => {
  await gateway.stop();
  proxy.stop();
});

const upload = (path: string, stream: string, ...more: string[]) =>
  lakegate(['upload', path, '--stream', stream, ...more], { env });
const blockOf = ({ path, query }: SeenRequest) =>
  path.includes('/uploads/') && query.has('blockid')
    ? Number(atob(query.get('blockid') as string))
    : undefined;
const blocksSent = () => proxy.requests.flatMap((request) => blockOf(request) ?? []);
const keptDigest = async (stdout: string) =>
  sha256(await keptBytes(gateway, JSON.parse(stdout).id));

async function killAtThirdBlock(path: string, stream: string) {
  proxy.fault = (request) => (blockOf(request) === 2 ? 'hang' : undefined);
  const child = spawn(
    process.execPath,
    [CLI, 'upload', path, '--stream', stream, '--parallel', '1'],
    { env, stdio: 'ignore' }
  );
  await eventually(() => expect(blocksSent()).toContain(2)).finally(() => child.kill('SIGKILL'));
  await once(child, 'exit');
  proxy.fault = () => undefined;
  proxy.requests.length = 0;
}

it('prints what became of each file of a zip archive', async () => {
  const book = await workbookOf([['id'], [1], [2]]);
  const content = zip({ 'a.xlsx': book, 'b.pdf': '%PDF-1.7', '.DS_Store': 'x' });
  const { code, stdout } = await upload(file('two.zip', content), 'shop/archive');
  expect(stdout).toMatch(
    /done +2 accepted, 0 rejected {2}a\.xlsx\n.* failed .* b\.pdf\n.*PDF.*\nSkipped: \.DS_Store/
  );
  expect(code).toBe(2);
});

it('prints the counts, and exits by what became of the rows', async () => {
  const rows = '{"n":1}\n'.repeat(999);
  const results = await Promise.all([
    upload(file('good.ndjson', rows), 'shop/counts'),
    upload(file('flawed.ndjson', `${rows}{"n":}\n`), 'shop/flawed'),
    upload(file('bad.ndjson', '{"n":}\n'.repeat(999)), 'shop/counts'),
  ]);
  expect(results).toMatchObject([
    { code: 0, stdout: expect.stringContaining('done: 999 rows read, 999 accepted, 0 rejected') },
    { code: 1, stdout: expect.stringContaining('done: 1000 rows read, 999 accepted, 1 rejected') },
    { code: 2, stdout: expect.stringContaining('failed') },
  ]);
});

it('resumes after a kill, and keeps no secret meanwhile', async () => {
  const bytes = csvOf(9 * MIB);
  const path = file('killed.csv', bytes);
  await killAtThirdBlock(path, 'shop/killed');
  const state = join(states, readdirSync(states)[0]);
  expect(statSync(state).mode & 0o077).toBe(0);
  expect(readFileSync(state, 'utf8')).not.toMatch(new RegExp(`sig=|http|${env.LAKEGATE_KEY}`));

  const { code, stdout } = await upload(path, 'shop/killed', '--json', '--no-wait');
  expect([code, blocksSent()]).toEqual([0, [2]]);
  expect(await keptDigest(stdout)).toBe(sha256(bytes));
  expect(await batchesOf(gateway, 'shop/killed')).toHaveLength(1);
  expect(readdirSync(states)).toEqual([]);
});

it('starts over when the file has changed, even with its size and time as before', async () => {
  const bytes = csvOf(9 * MIB);
  const path = file('changed.csv', bytes);
  utimesSync(path, 1000, 1000);
  await killAtThirdBlock(path, 'shop/changed');
  writeFileSync(path, bytes.fill('y', 20, 30));
  utimesSync(path, 1000, 1000);
  const { stdout, stderr } = await upload(path, 'shop/changed', '--json', '--no-wait');
  expect(stderr).toContain('has changed');
  expect(await keptDigest(stdout)).toBe(sha256(bytes));
});

it('commits nothing of a file that changes while it is sent', async () => {
  const path = file('moving.csv', csvOf(5 * MIB));
  proxy.fault = (request) => void (blockOf(request) === 1 && writeFileSync(path, 'id\n1\n'));
  const { code, stderr } = await upload(path, 'shop/moving');
  expect([code, stderr]).toEqual([2, expect.stringContaining('changed while')]);
  expect(await pathsIn(gateway.lake, 'landing/shop/moving/')).toEqual([]);
});

it('renews a URL that expires on the way', async () => {
  const bytes = csvOf(5 * MIB);
  let expiry: number | undefined;
  proxy.fault = (request) => {
    if (blockOf(request) !== 1) return undefined;
    expiry ??= Date.parse(request.query.get('se') as string);
    return Date.now() < expiry + 500 ? { status: 503, code: 'ServerBusy' } : undefined;
  };
  const { stdout } = await upload(file('slow.csv', bytes), 'shop/brief', '--json', '--no-wait');
  expect(await keptDigest(stdout)).toBe(sha256(bytes));
  expect(gateway.logs.some((line) => line.includes('/renew') && line.includes('shop/brief'))).toBe(
    true
  );
});

it('says why, and sends through the gateway, when that cannot sign', async () => {
  const plain = await startGateway({ sasUrl: proxy.sasUrl });
  const bytes = csvOf(2 * MIB);
  const { stdout, stderr } = await upload(
    file('café #1.csv', bytes),
    'shop/plain',
    '--url',
    plain.url,
    '--json',
    '--no-wait'
  ).finally(plain.stop);
  expect(stderr).toContain('LAKE_ACCOUNT_KEY');
  expect(JSON.parse(stdout).name).toBe('café #1.csv');
  expect(await keptDigest(stdout)).toBe(sha256(bytes));
});

it('names the cause of an error', async () => {
  const results = [
    await upload(file('empty.csv', ''), 'shop/x'),
    await upload(file('a.csv', 'a'), 'other/x'),
  ];
  expect(results).toMatchObject([
    { code: 2, stderr: expect.stringContaining('is empty') },
    { code: 2, stderr: expect.stringContaining('forbidden') },
  ]);
});
