import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import pMap from 'p-map';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { CLI, lakegate } from '../support/cli.ts';

const cwd = mkdtempSync(join(tmpdir(), 'lakegate-commands-'));
/** The help of each command that has no commands under it. */
const helps = new Map<string, string>();

async function walk(words: string[]) {
  const { code, stdout } = await lakegate([...words, '--help']);
  expect(code, words.join(' ')).toBe(0);
  const listing = stdout.match(/^(?!Options|Arguments|Settings)[A-Z][a-z ]+:\n(?: .+\n)+/gm) ?? [];
  const names = listing.join('').match(/(?<=^ {2})(?!help )[a-z-]+/gm);
  if (names === null) helps.set(words.join(' '), stdout);
  await pMap(names ?? [], (name) => walk([...words, name]), { concurrency: 2 });
}

beforeAll(() => walk([]));
afterAll(() => rmSync(cwd, { recursive: true, force: true }));

test('every command says what it does, and has --json', () => {
  expect([...helps.keys()]).toEqual(expect.arrayContaining(['dev', 'keys create']));
  for (const [name, help] of helps) {
    expect.soft(help, name).toMatch(/^Usage: .*\n\n(?!Options:|Arguments:)\S/);
    expect.soft(help, name).toMatch(/^ +--json +\S/m);
  }
});

test.each([['nonsense'], ['keys'], ['build', '--nonsense'], ['build', '--config', 'none.yaml']])(
  'mistake %# exits 2',
  async (...args) => {
    expect(await lakegate(args, { cwd })).toMatchObject({ code: 2, stdout: '' });
  }
);

test.each(['upload none.csv --stream a/b', 'send a/b none.csv', 'contract infer none.csv'])(
  '%s names the missing file',
  async (line) => {
    const { code, stderr } = await lakegate(line.split(' '), { cwd, env: { LAKEGATE_KEY: 'key' } });
    expect([code, stderr]).toEqual([2, 'lakegate: none.csv: There is no such file.\n']);
  }
);

/** What a command needs to get as far as the gateway, where its usage line does not tell. */
const ARGUMENTS: Record<string, string> = {
  send: 'a/b one.json',
  upload: 'one.json --stream a/b',
  diff: 'raw/a/b/1.json raw/a/b/2.json',
  erase: 'a/b x',
  query: 'from"a_b"',
  'contract check': 'one.json --stream a/b',
  'contract push': 'one.json --stream a/b',
  'contract infer': '--stream a/b',
  'keys rotate': 'key_0123456789abcdef',
  'keys issued': 'key_0123456789abcdef',
  'keys revoke': 'key_0123456789abcdef',
  'keys create': 'name --streams a/b --rights read',
};

test('no command reports success when the gateway refuses it', async () => {
  writeFileSync(join(cwd, 'one.json'), '{}');
  let requests = 0;
  const refuser = createServer((_, response) => {
    requests++;
    const problem = { status: 401, code: 'unauthorized', detail: 'This key is not valid.' };
    response.writeHead(401, { 'content-type': 'application/problem+json', connection: 'close' });
    response.end(JSON.stringify(problem));
  });
  await once(refuser.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(refuser.address() as AddressInfo).port}`;
  for (const [name, help] of helps) {
    if (!help.includes('--url') || name === 'fmt') continue;
    const required = help.split('\n')[0].match(/<[^>]+>/g) ?? [];
    const guessed = required.map((each) => (each === '<stream>' ? 'a/b' : 'x'));
    const args = [...name.split(' '), ...(ARGUMENTS[name]?.split(' ') ?? guessed), '--url', url];
    const before = requests;
    const { code, stderr } = await lakegate(args, { cwd, env: { LAKEGATE_KEY: 'wrong' } });
    expect
      .soft({ name, code, stderr, asked: requests > before })
      .toEqual({ name, code: 2, stderr: expect.stringContaining('not valid'), asked: true });
  }
  refuser.close();
});

test('batch rejected fails when its answer is cut short, and not when its reader leaves', async () => {
  const server = createServer((request, response) => {
    if (request.url?.includes('/cut/')) response.write('line\n', () => response.destroy());
    else response.end('line\n'.repeat(1_000_000));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const env = { LAKEGATE_KEY: 'key', LAKEGATE_URL: url };
  const cut = await lakegate(['batch', 'rejected', 'cut'], { env });
  const child = spawn(process.execPath, [CLI, 'batch', 'rejected', 'long'], { env });
  child.stdout.once('data', () => child.stdout.destroy());
  const [stderr, [code]] = await Promise.all([child.stderr.toArray(), once(child, 'exit')]);
  server.close().closeAllConnections();
  expect(cut).toMatchObject({ code: 2, stderr: 'lakegate: The answer was cut short.\n' });
  expect([code, stderr.join('')]).toEqual([0, '']);
});

test('the documentation shows only real commands and options', () => {
  const pages = readdirSync('docs').filter((name) => name.endsWith('.md'));
  const text = ['README.md', 'SECURITY.md', ...pages.map((name) => `docs/${name}`)]
    .map((file) => readFileSync(file, 'utf8'))
    .join('');
  const lines = text.match(/(?<=^|`|npx |\$ )lakegate [a-z][^`#|\n]+/gm) ?? [];
  expect(lines.length).toBeGreaterThan(50);
  for (const line of lines) {
    // A page may also name a group of commands, such as `lakegate batch`.
    const name = [...helps.keys()].find(
      (each) =>
        `${line} `.startsWith(`lakegate ${each} `) || `lakegate ${each}`.startsWith(`${line} `)
    );
    expect.soft(name, line).toBeDefined();
    for (const option of line.match(/(?<= )--[a-z-]+/g) ?? []) {
      expect.soft(helps.get(name ?? ''), line).toContain(`${option} `);
    }
  }
});

test('a command whose reader has left ends quietly', async () => {
  const child = spawn(process.execPath, [CLI, 'send', '--help']);
  child.stdout.destroy();
  const [stderr, [code]] = await Promise.all([child.stderr.toArray(), once(child, 'exit')]);
  expect([code, stderr.join('')]).toEqual([0, '']);
});
