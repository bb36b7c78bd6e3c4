import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, describe, expect, test } from 'vitest';
import { replaceFile } from '../../src/apps/cli/fmt/rewrite.ts';
import { CLI, lakegate } from '../support/cli.ts';

const MESSY = '{"b":1.50,"a":[]}';
const CLEAN = '{\n  "a": [],\n  "b": 1.5\n}\n';
const DIGEST = `sha256:${createHash('sha256').update(CLEAN).digest('hex')}`;

const root = fs.mkdtempSync(join(tmpdir(), 'lakegate-fmt-'));
afterAll(() => fs.rmSync(root, { recursive: true }));

function folderOf(files: Record<string, string | Uint8Array>) {
  const cwd = fs.mkdtempSync(join(root, 'case-'));
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(join(cwd, name), content);
  return {
    cwd,
    path: (name: string) => join(cwd, name),
    read: (name: string) => fs.readFileSync(join(cwd, name), 'utf8'),
    fmt: (...args: string[]) => lakegate(['fmt', ...args], { cwd }),
  };
}

test('reads standard input by its first bytes or by --type', async () => {
  expect(await lakegate(['fmt'], { input: MESSY })).toEqual({ code: 0, stdout: CLEAN, stderr: '' });
  const input = gzipSync('{b:1.5,a:[]}');
  expect((await lakegate(['fmt', '--type', 'jsonc', '-'], { input })).stdout).toBe(CLEAN);
  expect((await lakegate(['fmt', '--value'], { input: 'b: 1.5\na: []' })).stdout).toBe(CLEAN);
  expect(await lakegate(['fmt'], { input: '' })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^<stdin>: .*empty_body/),
  });
});

test('--digest is the same in every format', async () => {
  const files = {
    'a.json': MESSY,
    'b.JSON5': '{b:+1.5,a:[],}',
    'c.yml.gz': gzipSync('{b: 1.5, a: []}'),
  };
  const { stdout } = await folderOf(files).fmt('--digest', ...Object.keys(files));
  expect(stdout).toBe(
    Object.keys(files)
      .map((name) => `${DIGEST}  ${name}\n`)
      .join('')
  );
});

test('--check exits 0, 1 or 2, and goes on after a bad file', async () => {
  const { fmt, read } = folderOf({
    'ok.json': CLEAN,
    'messy.json': MESSY,
    'bad.json': '{\n  // c\n}',
  });
  expect(await fmt('--check', 'ok.json')).toEqual({ code: 0, stdout: '', stderr: '' });
  expect(await fmt('--check', 'messy.json', 'ok.json')).toMatchObject({
    code: 1,
    stdout: 'messy.json\n',
  });
  const { code, stdout, stderr } = await fmt('--check', 'bad.json', 'gone.json', '.', 'messy.json');
  expect([code, stdout, read('messy.json')]).toEqual([2, 'messy.json\n', MESSY]);
  expect(stderr).toMatch(
    /^bad.json:2:3: .*--type json5.*\ngone.json: .*no such file.*\n\.: .*folder/
  );
});

test('rejected rows are reported, and --json says the same', async () => {
  const { fmt } = folderOf({ 'a.jsonl': '{ "n": 1 }\n{"n":\n[2]', 'b.json': MESSY });
  expect(await fmt('a.jsonl')).toEqual({
    code: 2,
    stdout: '{"n":1}\n[2]\n',
    stderr: expect.stringMatching(/^a.jsonl:2:6: .*\n$/),
  });
  const { code, stdout } = await fmt('--json', 'a.jsonl', 'b.json');
  expect(code).toBe(2);
  expect(
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
  ).toMatchObject([
    { file: 'a.jsonl', status: 'error', records: 2, problems: [{ line: 2, code: 'invalid_json' }] },
    { file: 'b.json', status: 'unformatted', format: 'json', digest: DIGEST, problems: [] },
  ]);
});

test('a CSV file is read with a charset, settings and a schema', async () => {
  const { fmt } = folderOf({
    'a.csv': Buffer.from('sku;price\ncaf\xe9;1,234\n', 'latin1'),
    'schema.json':
      '{"type":"object","properties":{"sku":{"type":"string"},"price":{"type":"number"}}}',
    'lakegate.yaml': "streams:\n  shop/*: { charset: windows-1252, csv: { decimal: '.' } }\n",
  });
  expect((await fmt('a.csv')).stderr).toMatch(/^a.csv:2: .*--charset/);
  const typed = ['a.csv', '--schema', 'schema.json'];
  expect((await fmt(...typed, '--charset', 'cp1252', '--csv', 'decimal=,')).stdout).toBe(
    '{"price":1.234,"sku":"café"}\n'
  );
  expect((await fmt(...typed, '--stream', 'shop/orders')).stdout).toBe(
    '{"price":1234,"sku":"café"}\n'
  );
});

test("--schema and a stream's contract follow references between files", async () => {
  const { fmt } = folderOf({
    'a.csv': 'qty\n007\n',
    'orders.yaml': 'properties: { qty: { $ref: "common.json#/$defs/count" } }',
    'common.json': '{"$defs":{"count":{"type":"integer"}}}',
    'lakegate.yaml': "streams:\n  shop/*: { contract: { file: '{type}.yaml' } }\n",
  });
  expect((await fmt('a.csv', '--schema', 'orders.yaml')).stdout).toBe('{"qty":7}\n');
  expect((await fmt('a.csv', '--stream', 'shop/orders')).stdout).toBe('{"qty":7}\n');
  expect((await fmt('a.csv', '--stream', 'shop/other')).stdout).toBe('{"qty":"007"}\n');
});

test.each([
  [['--schema', 'gone.json'], /no schema file gone.json/],
  [['--check', '--write'], /cannot be used with/],
  [['--write'], /needs files/],
  [['--type', 'html'], /--type takes json/],
  [['--type'], /argument missing/],
  [['--check=no'], /unknown option/],
  [['--charset', 'ebcdic'], /--charset takes/],
  [['--csv', 'colour=red'], /--csv takes the settings/],
])('%j is a usage error', async (args, message) => {
  const stderr = expect.stringMatching(message);
  expect(await lakegate(['fmt', ...args], { input: '1' })).toEqual({ code: 2, stdout: '', stderr });
});

test('takes a file past the limit of the gateway', async () => {
  const { fmt } = folderOf({ 'a.json.gz': gzipSync(MESSY + ' '.repeat(30 * 2 ** 20)) });
  expect((await fmt('a.json.gz')).stdout).toBe(CLEAN);
});

test("is not held to the gateway's limits on CSV and YAML", async () => {
  const { fmt } = folderOf({
    'a.csv': `${'name'.repeat(200)}\n${'1\n'.repeat(2000)}`,
    'b.yaml': `- ${'word '.repeat(200)}\n`.repeat(5000),
  });
  expect(await fmt('--digest', 'a.csv', 'b.yaml')).toMatchObject({ code: 0, stderr: '' });
});

test('stops quietly when its reader goes away', async () => {
  const { cwd } = folderOf({ 'a.jsonl': '{"n":1}\n'.repeat(200_000) });
  const child = spawn(process.execPath, [CLI, 'fmt', 'a.jsonl', 'a.jsonl'], { cwd });
  child.stdout.once('data', () => child.stdout.destroy());
  const [stderr, [code]] = await Promise.all([child.stderr.toArray(), once(child, 'exit')]);
  expect([code, stderr]).toEqual([0, []]);
});

describe('--write', () => {
  test('keeps modes and links, and leaves canonical files alone', async () => {
    const files = {
      'a.json': MESSY,
      'b.json': CLEAN,
      'c.jsonc': '{b:1.5,a:[]}',
      'd.yaml': 'b: 1 # c\na: 2',
    };
    const { cwd, fmt, read, path } = folderOf(files);
    fs.chmodSync(path('a.json'), 0o764);
    fs.symlinkSync('a.json', path('link.json'));
    const { ino } = fs.statSync(path('b.json'));
    const result = await fmt('--write', 'link.json', 'b.json', 'c.jsonc', 'd.yaml');
    expect(result).toEqual({ code: 0, stdout: 'link.json\nc.jsonc\nd.yaml\n', stderr: '' });
    expect(Object.keys(files).map(read)).toEqual([CLEAN, CLEAN, CLEAN, 'a: 2\nb: 1 # c\n']);
    expect(fs.lstatSync(path('link.json')).isSymbolicLink()).toBe(true);
    expect(fs.statSync(path('a.json')).mode & 0o777).toBe(0o764);
    expect(fs.statSync(path('b.json')).ino).toBe(ino);
    expect(fs.readdirSync(cwd)).toHaveLength(5);
  });

  test('never loses data', async () => {
    const files = {
      'a.json5': '{a:1} // why',
      'b.csv': 'a,b\n1,2\n',
      'c.json.gz': gzipSync(MESSY),
      'd.ndjson': '{ "n": 1 }\noops\n',
      'e.json': '{"a":1,"a":2}',
      'f.txt': 'Subject: hello\nFrom: me\n',
      VERSION: '1.10\n',
      'events.log': '{"n":1}\n',
      'h.yaml': 'bucket: !Ref Logs\n',
      'i.yaml': 'zip: 01234\n',
      'j.yaml': 'v: 3.10\n',
      'k.yaml': 'become: yes\n',
      'g.json': Buffer.from('[ "caf\xe9" ]', 'latin1'),
    };
    const { fmt, path } = folderOf(files);
    const plain = await fmt('--write', ...Object.keys(files));
    const converted = await fmt('--write', '--charset', 'latin1', 'g.json');
    expect([plain.code, plain.stdout, converted.code]).toEqual([2, '', 2]);
    for (const [name, content] of Object.entries(files)) {
      expect(plain.stderr).toContain(`${name}:`);
      expect(fs.readFileSync(path(name))).toEqual(Buffer.from(content));
    }
  });

  test('names every line of YAML that stops it, and rewrites what only looks like one', async () => {
    const { fmt, read } = folderOf({
      'a.yaml': 'c: 1.50\nname: x\nb: [3.10, yes]\na: 12:30\n',
      'b.yaml': 'ports: [8080:80]\n',
    });
    const { stderr } = await fmt('--write', 'a.yaml', 'b.yaml');
    expect(stderr).toMatch(/^a\.yaml.* lines 1, 3, 4 .*Quote.*\n$/);
    expect(read('b.yaml')).toContain("'8080:80'");
  });

  test('keeps what another program has appended meanwhile', () => {
    const { cwd, path, read } = folderOf({ 'a.jsonl': '[ 1 ]\n[2]\n' });
    const replace = () =>
      replaceFile(path('a.jsonl'), Buffer.from('[ 1 ]\n'), Buffer.from('[1]\n'));
    expect(replace).toThrow('another program');
    expect([read('a.jsonl'), fs.readdirSync(cwd)]).toEqual(['[ 1 ]\n[2]\n', ['a.jsonl']]);
  });
});
