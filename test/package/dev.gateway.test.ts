import { execSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, it, vi } from 'vitest';
import { CLI, lakegate } from '../support/cli.ts';
import { startDev } from '../support/dev.ts';
import { freshLake, pathsIn } from '../support/lake.ts';

const REFUSED = { cause: { code: 'ECONNREFUSED' } };

const scratch = mkdtempSync(join(tmpdir(), 'lakegate-dev-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const run = (line: string, env = {}) =>
  JSON.parse(execSync(line, { stdio: 'pipe', env: { ...process.env, ...env } }).toString());
const processesUsing = (folder: string) =>
  execSync('ps -eo pid,args')
    .toString()
    .split('\n')
    .filter((line) => line.includes(folder));

it('npm start lands the printed curl line, stops whole, and keeps the lake and the key', async () => {
  const env = { LAKEGATE_DATA: join(scratch, 'kept') };
  const first = await startDev(['npm', 'start'], { env });
  expect(first.output()).toContain(`Lakegate ready on ${first.url}\n`);
  expect(run(first.curl).status).toBe('created');
  expect(processesUsing(env.LAKEGATE_DATA)).not.toEqual([]);
  await first.stop();
  expect(processesUsing(env.LAKEGATE_DATA)).toEqual([]);
  await expect(fetch(`${first.url}/healthz`)).rejects.toMatchObject(REFUSED);

  const second = await startDev(['node', CLI, 'dev'], { env });
  const again = run(second.curl);
  expect(await second.stop('SIGINT')).toBe(0);
  expect([second.key, again.status]).toEqual([first.key, 'already_exists']);
});

it('keeps what it has acknowledged when Azurite is killed before it saves', async () => {
  const env = { LAKEGATE_DATA: join(scratch, 'crashed') };
  const statuses = [];
  for (const ids of [['a'], ['a', 'b'], ['b', 'a', 'c']]) {
    const dev = await startDev(['node', CLI, 'dev'], { env });
    const headers = { authorization: `Bearer ${dev.key}` };
    for (const id of ids) {
      const init = { method: 'POST', headers, body: `["${id}"]` };
      statuses.push((await fetch(`${dev.url}/ingest/s/t?id=${id}`, init)).status);
    }
    const stored = await (await fetch(`${dev.url}/objects/raw/s/t/a.json`, { headers })).text();
    const azurite = processesUsing(join(env.LAKEGATE_DATA, 'lake'));
    process.kill(Number.parseInt(azurite[0], 10), 'SIGKILL');
    await dev.stop();
    expect(stored).toBe('["a"]\n');
  }
  expect(statuses).toEqual([201, 200, 201, 200, 200, 201]);
}, 120_000);

it('takes its key and lake from the environment, and leaves nothing behind when killed', async () => {
  const { sasUrl, lake } = await freshLake();
  const env = {
    LAKEGATE_DATA: join(scratch, 'own'),
    LAKEGATE_ADMIN_KEY: 'my-own-key',
    LAKE_SAS_URL: sasUrl,
  };
  const dev = await startDev(['node', CLI, 'dev'], { env });

  // A refusal that leaves the body unread must not break the requests after it.
  const statuses = [];
  for (let count = 0; count < 4; count++) {
    const init = { method: 'POST', body: new Uint8Array(3_000_000) };
    statuses.push((await fetch(`${dev.url}/ingest/a/b`, init)).status);
  }
  const { path } = run(dev.curl, env);
  const taken = await lakegate(['dev'], {
    env: { PORT: dev.port, LAKEGATE_DATA: join(scratch, 'other') },
  });
  await dev.stop('SIGKILL');

  expect(statuses).toEqual([401, 401, 401, 401]);
  expect(await pathsIn(lake, 'raw/')).toEqual([path]);
  expect(dev.output()).not.toMatch(/my-own-key|sig=/);
  expect(taken).toMatchObject({ code: 2, stderr: expect.stringContaining('is in use') });
  await vi.waitFor(
    () => expect(fetch(`${dev.url}/healthz`)).rejects.toMatchObject(REFUSED),
    10_000
  );
});

it('refuses to start on a wrong configuration, and names the line', async () => {
  writeFileSync(join(scratch, 'bad.yaml'), 'streams:\n  a/b:\n    fromat: csv\n');
  const env = { PORT: '18787', LAKEGATE_DATA: join(scratch, 'bad'), LAKEGATE_CONFIG: 'bad.yaml' };
  const { code, stderr } = await lakegate(['dev'], { cwd: scratch, env });
  expect([code, stderr]).toEqual([2, expect.stringContaining('bad.yaml:3:5')]);
});
