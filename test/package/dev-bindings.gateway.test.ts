import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { afterAll, expect, it, onTestFinished } from 'vitest';
import { workerOptionsOf } from '../../scripts/build/dev.ts';
import { Child } from '../../src/apps/cli/dev/child.ts';
import { portForChild } from '../support/ports.ts';

const folder = mkdtempSync(join(tmpdir(), 'lakegate-bindings-'));
afterAll(() => rmSync(folder, { recursive: true, force: true }));

const MORE_BINDINGS = `
[[durable_objects.bindings]]
name = "NOTES"
class_name = "Notes"

[[migrations]]
tag = "notes"
new_sqlite_classes = ["Notes"]
`;

const WORKER = `
import { DurableObject } from 'cloudflare:workers';
export class Coordinator extends DurableObject {}
export class Catalog extends DurableObject {}
export class JobRunner extends DurableObject {}
export class Notes extends DurableObject {
  async write(text) {
    this.ctx.storage.sql.exec('CREATE TABLE notes (text)');
    this.ctx.storage.sql.exec('INSERT INTO notes VALUES (?)', text);
    await this.ctx.storage.setAlarm(Date.now() + 1000);
  }
  async alarm() {
    if (this.env.RUN === 'first') return this.ctx.storage.setAlarm(Date.now() + 1000);
    await this.env.SPOOL.put('woken', this.ctx.storage.sql.exec('SELECT * FROM notes').one().text);
  }
}
const CALLER = \`
import { WorkerEntrypoint } from 'cloudflare:workers';
export default class extends WorkerEntrypoint {
  async call(url) {
    return [Object.keys(this.env), await fetch(url).then(() => 'reached', (error) => error.message)];
  }
}\`;
const code = () => ({
  compatibilityDate: '2026-04-26',
  mainModule: 'main.js',
  modules: { 'main.js': CALLER },
  globalOutbound: null,
});
export default {
  async fetch(request, env) {
    const { pathname, origin } = new URL(request.url);
    if (pathname === '/loaded') {
      return Response.json(await env.LOADER.get('caller', code).getEntrypoint().call(origin));
    }
    if (pathname === '/write') {
      await env.NOTES.getByName('one').write('kept');
      await env.SPOOL.put('spooled', 'kept too');
    }
    return new Response((await env.SPOOL.get(pathname.slice(1)))?.body);
  },
};`;

async function start(run: string) {
  const port = await portForChild();
  const child = new Child('The Worker', {
    script: join(folder, 'cli/workerd-main.js'),
    args: [],
    env: { LAKEGATE_WORKERD: JSON.stringify({ folder, port, secrets: { RUN: run } }) },
  });
  onTestFinished(() => child.stop());
  await child.printed(/^listens on /);
  const get = async (path: string) => (await fetch(`http://127.0.0.1:${port}${path}`)).text();
  return { child, get };
}

it("gives the Worker wrangler.toml's bindings, whose state and alarms outlast a restart", async () => {
  for (const part of ['cli', 'dev'])
    cpSync(`dist/${part}`, join(folder, part), { recursive: true });
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
  mkdirSync(join(folder, 'worker'));
  writeFileSync(join(folder, 'worker/index.js'), WORKER);
  writeFileSync(
    join(folder, 'wrangler.toml'),
    readFileSync('wrangler.toml', 'utf8') + MORE_BINDINGS
  );
  writeFileSync(join(folder, '.dev.vars'), 'LAKE_SAS_URL=not-for-the-package');
  const options = JSON.stringify(await workerOptionsOf(join(folder, 'wrangler.toml')));
  expect(options).not.toContain('not-for-the-package');
  writeFileSync(join(folder, 'dev/worker-options.json'), options);

  const first = await start('first');
  await first.get('/write');
  const loaded = JSON.parse(await first.get('/loaded'));
  expect(loaded).toEqual([[], expect.stringContaining('not permitted to access the internet')]);
  await first.child.stop();

  // Nothing calls the object now: only its alarm can wake it.
  const second = await start('second');
  expect(await second.get('/spooled')).toBe('kept too');
  await expect.poll(() => second.get('/woken')).toBe('kept');
});
