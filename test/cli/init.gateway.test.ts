import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Ajv } from 'ajv';
import { afterAll, expect, test } from 'vitest';
import { unstable_readConfig } from 'wrangler';
import { parse } from 'yaml';
import { ownOrigin } from '../../src/apps/cli/init/origin.ts';
import { lakegate } from '../support/cli.ts';
import { startGateway } from '../support/gateway.ts';

const scratch = mkdtempSync(join(tmpdir(), 'lakegate-init-'));
const read = (...path: string[]) => readFileSync(join(scratch, ...path), 'utf8');
const init = async (...args: string[]) =>
  JSON.parse((await lakegate(['init', '--json', ...args], { cwd: scratch })).stdout);
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test('the project builds, fits the schema for editors, and runs with no optional binding', async () => {
  const { created } = await init('new/app');
  const contract = 'contracts/shop/orders.json';
  expect(created.sort()).toEqual([
    '.gitignore',
    contract,
    'lakegate.yaml',
    'package.json',
    'wrangler.toml',
  ]);
  expect(read('new/app/wrangler.toml')).toBe(readFileSync('wrangler.toml', 'utf8'));
  expect(JSON.parse(read('new/app/package.json')).dependencies.lakegate).toBe(`file:${resolve()}`);
  const built = await lakegate(['build', '--json'], { cwd: join(scratch, 'new/app') });
  expect(JSON.parse(built.stdout).secrets).toEqual(['LAKEGATE_ADMIN_KEY']);

  const text = read('new/app/lakegate.yaml');
  const [, schemaFile] = /\$schema=node_modules\/lakegate\/(\S+)/.exec(text) ?? [];
  const fits = new Ajv({ strict: false, logger: false }).compile(
    JSON.parse(readFileSync(schemaFile, 'utf8'))
  );
  const config = parse(text);
  expect([fits(config), fits({}), fits({ streams: { 'a/b': { fromat: 'csv' } } })]).toEqual([
    true,
    true,
    false,
  ]);

  const files = { [contract]: read('new/app', contract) };
  const gateway = await startGateway({
    config,
    files,
    miniflare: { workerLoaders: {} },
  });
  try {
    expect((await gateway.ingest('shop/orders', '1', '{"id":"1","total":4.35}')).status).toBe(201);
    expect((await gateway.ingest('shop/orders', '2', '{"id":"2"}')).status).toBe(422);
    expect((await gateway.ingest('any/other', '1', '[]')).status).toBe(201);
    expect((await gateway.json('GET', '/streams')).body.items).toHaveLength(2);
    expect((await gateway.json('GET', '/status')).body.ok).toBe(true);
    expect((await gateway.json('GET', '/metrics')).status).toBe(200);
    await gateway.tick();
    expect(gateway.logs.filter((line) => /"task".*"code"/.test(line))).toEqual([]);
  } finally {
    await gateway.stop();
  }
});

test('it overwrites nothing, and hides no configuration of another spelling', async () => {
  mkdirSync(join(scratch, 'old'));
  const mine = ['package.json', 'lakegate.json', 'wrangler.toml'];
  for (const name of mine) writeFileSync(join(scratch, 'old', name), 'mine');
  const { created, kept } = await init('old');
  expect(kept).toEqual(mine);
  expect(created).not.toContain('lakegate.yaml');
  expect(mine.map((name) => read('old', name))).toEqual(['mine', 'mine', 'mine']);
});

test('the dependency is a tarball, a git URL, or what the running copy was installed from', async () => {
  writeFileSync(join(scratch, 'l.tgz'), '');
  const tarball = `file:${join(scratch, 'l.tgz')}`;
  expect((await init('a', '--package', 'l.tgz')).package).toBe(tarball);
  expect((await init('b', '--package', 'git+file:///x.git#v1')).package).toBe(
    'git+file:///x.git#v1'
  );
  expect((await lakegate(['init', 'c', '--package', 'no.tgz'], { cwd: scratch })).code).toBe(2);
  writeFileSync(join(scratch, 'a/package.json'), '{"dependencies":{"lakegate":"file:../l.tgz"}}');
  expect(ownOrigin(join(scratch, 'a/node_modules/lakegate')).spec).toBe(tarball);
});

test('a missing contract file stops the build at its line', async () => {
  await init('broken');
  rmSync(join(scratch, 'broken/contracts'), { recursive: true });
  const { code, stderr } = await lakegate(['build'], { cwd: join(scratch, 'broken') });
  expect([code, stderr]).toEqual([2, expect.stringMatching(/lakegate.yaml:7:17: .*Create it/)]);
});

test("the release's wrangler.toml stops the build, with lines that mend it", async () => {
  await init('released');
  const file = join(scratch, 'released/wrangler.toml');
  const released = readFileSync('test/release/fixtures/0.1.0/wrangler.toml', 'utf8');
  writeFileSync(file, released);
  const build = () => lakegate(['build'], { cwd: join(scratch, 'released') });
  const { code, stderr } = await build();
  expect([code, stderr]).toEqual([
    2,
    expect.stringContaining('consumer remove lakegate-events lakegate'),
  ]);

  const [add, remove] = stderr.split('Remove').map((part) => part.match(/^\[\[.*\]\]\n(.+\n)+/gm));
  const kept = released
    .split('\n\n')
    .filter((entry) => !remove.some((lines) => `${entry}\n`.includes(lines)));
  writeFileSync(file, [...kept, ...add].join('\n\n'));
  expect((await build()).code).toBe(0);
  const [mended, today] = [file, 'wrangler.toml'].map((config) => unstable_readConfig({ config }));
  for (const part of ['durable_objects', 'migrations', 'workflows', 'queues', 'r2_buckets']) {
    expect(mended[part], part).toEqual(today[part]);
  }
});
