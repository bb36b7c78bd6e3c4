import { parseList } from 'basic-ftp';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { LakegateError } from '../../src/base/errors/error.ts';
import { compare } from '../../src/sources/pulls/api/incremental.ts';
import { Mask } from '../../src/sources/pulls/api/mask.ts';
import { readPage } from '../../src/sources/pulls/api/page.ts';
import { addressOf, nextAfter } from '../../src/sources/pulls/api/paging.ts';
import { ndjsonOf } from '../../src/sources/pulls/api/records.ts';
import { listFiles } from '../../src/sources/pulls/ftp/listing.ts';
import { fits } from '../../src/sources/pulls/ftp/pattern.ts';
import { fuzzing } from '../support/fuzzing.ts';

vi.mock('cloudflare:sockets', () => ({}));

const spelled = (units: Iterable<string>, maxLength = 10) =>
  fc.string({ unit: fc.constantFrom(...units), maxLength });

const edits = (units: Iterable<string>) =>
  fc.array(fc.tuple(fc.noBias(fc.nat()), fc.nat(2), spelled(units, 2)), { maxLength: 3 });

const edited = (original: string, changes: [number, number, string][]) =>
  changes.reduce((text, [place, removed, added]) => {
    const at = place % (text.length + 1);
    return text.slice(0, at) + added + text.slice(at + removed);
  }, original);

const FIRST = new URL('https://api.example/items?a=%20+b');
const stepOf = (pull: object) => ({
  pull,
  run: { counts: { records: 0 } },
  runtime: {},
});

function urlAfter(paging: object, json: object, link = '') {
  const answer = { url: FIRST, headers: new Headers({ link }) };
  const page = { answer, json: Buffer.from(JSON.stringify(json, null, 2)), records: [] };
  const next = nextAfter(stepOf({ paging }), 'earlier', page, new Mask());
  return next && new URL(addressOf(FIRST, paging, next));
}

test('a Link header gives a URL, the end or a refusal', () => {
  const link = '<https://api.example/1>; rel="prev", </items?page=2,3>; rel="next"; title="a, b"';
  expect(urlAfter({ type: 'link' }, {}, link)?.href).toBe('https://api.example/items?page=2,3');
  const property = fc.property(edits([...'<>;,="\\ *%:[\xff', "UTF-8''", 'rel']), (changes) => {
    try {
      urlAfter({ type: 'link' }, {}, edited(link, changes));
    } catch (error) {
      expect(error.code).toBe('pull_bad_response');
    }
  });
  fc.assert(property, fuzzing(2000));
});

test('a cursor goes back as it came, beside the other parameters as they were spelled', () => {
  const property = fc.property(fc.string({ unit: 'binary', minLength: 1 }), (cursor) => {
    const next = urlAfter({ type: 'cursor', param: 'c', next: '/next' }, { next: cursor });
    expect(next.searchParams.get('c')).toBe(cursor);
    expect(next.href.startsWith(`${FIRST.href}&c=`)).toBe(true);
  });
  fc.assert(property, fuzzing(500));
});

test('a damaged page is refused, or gives one line for each record and mends none', async () => {
  const text = '{"items": [{"a": "x\\"]", "b": [1, 2]}, {"a": 1, "a": 2},\n{"c": {}}], "next": 1}';
  const parsed = (json: string) => {
    try {
      return JSON.parse(json);
    } catch {
      return undefined;
    }
  };
  const property = fc.asyncProperty(edits('{}[]",:\\ \n1a'), async (changes) => {
    const sent = edited(text, changes);
    const answer = { status: 200, headers: new Headers(), chunks: [Buffer.from(sent)] };
    const page = await readPage(stepOf({ records: '/items' }), answer).catch((error) => error);
    if (page instanceof Error) return void expect(page.code).toMatch(/^pull_(bad_r|misconf)/);
    const lines = Buffer.from(ndjsonOf(page.records)).toString().split('\n').slice(0, -1);
    expect(lines).toHaveLength(page.records.length);
    const whole = parsed(sent);
    if (whole) expect(lines.map(parsed)).toEqual([whole.items].flat());
    else expect(lines.map(parsed)).toContain(undefined);
  });
  await fc.assert(property, fuzzing(2000));
});

test('any two cursors have an order, whichever is asked first', () => {
  const value = fc
    .tuple(
      fc.constantFrom('2027-01-02T03:04:05.60+01:00', '-1.5e-3', '2027-01-02'),
      edits('09.-eTZ: ')
    )
    .map(([text, changes]) => edited(text, changes));
  const property = fc.property(value, value, (a, b) => {
    expect([compare(a, b) + compare(b, a), compare(a, a)]).toEqual([0, 0]);
  });
  fc.assert(property, fuzzing(2000));
});

test('a secret leaves a link, and comes back in the same spelling', () => {
  const secrets = spelled('aZ0/+= "é$&').map((end) => `a-long-secret${end}`);
  const spellings = fc.constantFrom(String, encodeURIComponent);
  const property = fc.property(secrets, spellings, spelled('a=&~'), (secret, spell, around) => {
    const mask = new Mask();
    mask.add('key', secret);
    const link = around + spell(secret) + around;
    expect(mask.hide(link)).not.toContain('a-long-secret');
    expect(mask.restore(mask.hide(link))).toBe(link);
  });
  fc.assert(property, fuzzing(1000));
});

test('a pattern fits what its regular expression matches', () => {
  const property = fc.property(spelled('aB.*?', 6), spelled('Ab.*😀', 6), (pattern, name) => {
    const source = pattern.replace(/[.*?]/g, (sign) => ({ '.': '\\.', '*': '.*', '?': '.' })[sign]);
    expect(fits(pattern, name)).toBe(new RegExp(`^${source}$`, 'iu').test(name));
  });
  fc.assert(property, fuzzing(2000));
});

const sessionWith = (listing: string, lastMod = async (_name: string) => new Date(0)) => ({
  client: { list: async () => parseList(listing), lastMod, size: async () => 12 },
  ask: (_, work) => work().catch(() => Promise.reject(new LakegateError('pull_source_failed', ''))),
});

const LISTINGS = [
  'type=file; a b.csv\r\ntype=file; a b.ok\r\n',
  'type=file;size=12;modify=20270102030405; a b.csv\r\ntype=file;size=1;modify=20270102030406; a b.ok\r\n',
  '-rw-r--r-- 1 ftp ftp 12 Jan  2 03:04 a b.csv\r\n-rw-r--r-- 1 ftp ftp 1 Jan  2  2026 a b.ok\r\n',
  '01-02-27  03:04AM  12 a b.csv\r\n01-02-27  03:04AM  1 a b.ok\r\n',
];

test('a damaged FTP listing gives files that a run can store, or a refusal', async () => {
  const pull = { marker: '{stem}.ok' };
  for (const listing of LISTINGS) {
    expect(await listFiles(sessionWith(listing), pull)).toMatchObject([
      { name: 'a b.csv', size: 12, marker: 'fresh' },
    ]);
  }
  const changes = edits([...';= -.x9\n', '\r\n']);
  const property = fc.asyncProperty(fc.constantFrom(...LISTINGS), changes, async (text, each) => {
    const asked: string[] = [];
    const session = sessionWith(edited(text, each), async (name) => new Date(asked.push(name)));
    const files = await listFiles(session, pull).catch((error) => error);
    // The client would refuse such a command, and one odd name would keep back every file.
    expect(asked.join()).not.toMatch(/[\r\n]/);
    if (files instanceof Error) return void expect(files.code).toBe('pull_source_failed');
    expect(JSON.parse(JSON.stringify(files))).toEqual(files);
  });
  await fc.assert(property, fuzzing(2000));
});

test('a listing that would outlast its step is refused', async ({ onTestFinished }) => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => void vi.useRealTimers());
  const lines = Array.from({ length: 400 }, (_, n) => `01-02-27  03:04AM  12 ${n}.csv\r\n`);
  const slow = sessionWith(lines.join(''), async () => {
    vi.setSystemTime(Date.now() + 1000);
    return new Date(0);
  });
  await expect(listFiles(slow, {})).rejects.toMatchObject({ code: 'pull_too_large' });
  expect(await listFiles(slow, { pattern: '??.csv' })).toHaveLength(90);
});
