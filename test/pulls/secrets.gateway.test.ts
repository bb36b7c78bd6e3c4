import { gunzipSync, gzipSync } from 'node:zlib';
import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { Mask } from '../../src/sources/pulls/api/mask.ts';
import { maskedFile } from '../../src/sources/pulls/api/masked-file.ts';
import { blobsUnder, pullsOn, SECRET, startApi, status } from '../support/pulls.ts';

const base64 = (text: string) => Buffer.from(text).toString('base64');
const bearer = { type: 'bearer', secret: 'KEY' };

async function textOf(...listing: Parameters<typeof blobsUnder>) {
  const blobs = Object.values(await blobsUnder(...listing));
  return blobs
    .map((blob) => (blob[0] === 0x1f && blob[1] === 0x8b ? gunzipSync(blob) : blob))
    .join();
}

test.each([
  [bearer, { authorization: `Bearer ${SECRET}` }],
  [{ type: 'basic', username: 'me' }, { authorization: `Basic ${base64(`me:${SECRET}`)}` }],
  [{ type: 'header', name: 'X-Key', prefix: 'Key ' }, { 'x-key': `Key ${SECRET}` }],
])('sends %j to its own origin only', async (auth, headers) => {
  const echo = `key=${encodeURIComponent(SECRET)}`;
  const other = await startApi(({ url }) =>
    url.pathname === '/moved'
      ? Response.json([{ id: 1 }], { headers: { link: `</next?${echo}&n=2>; rel=next` } })
      : [{ id: 2 }]
  );
  const api = await startApi(({ url }) =>
    status(302, { location: url.pathname === '/' ? '/here' : `${other.url}/moved?${echo}` })
  );
  const settings = { url: api.url, paging: 'link', auth: { ...auth, secret: 'KEY' } };
  const pulls = await pullsOn({ orders: settings });
  expect(await pulls.rows(await pulls.run('orders'))).toEqual([{ id: 1 }, { id: 2 }]);
  expect(api.seen).toMatchObject([{ headers }, { headers }]);
  expect(other.seen.map(({ url }) => url.pathname + url.search)).toEqual(['/moved', '/next?n=2']);
  for (const seen of other.seen) expect(seen.headers).not.toHaveProperty(Object.keys(headers));
});

test('a redirect to anything but https is refused', async () => {
  const other = await startApi(() => []);
  const { url } = await startApi(() => status(302, { location: other.url.replace('http', 'ftp') }));
  const run = await (await pullsOn({ orders: { url } })).run('orders');
  expect([run.error?.code, other.seen]).toEqual(['pull_refused', []]);
});

test('an OAuth token is fetched once, and again when it is refused', async () => {
  let issued = 0;
  const api = await startApi(({ url, headers }) => {
    if (url.pathname === '/token') return { access_token: `token-${++issued}`, expires_in: '3600' };
    return headers.authorization === 'Bearer token-2' ? [{ id: 1 }] : status(401);
  });
  const auth = { type: 'oauth', tokenUrl: `${api.url}/token`, clientId: 'me', scope: 'a b' };
  const pulls = await pullsOn({
    orders: { url: api.url, records: '', auth: { ...auth, secret: 'KEY' } },
  });
  const runs = [await pulls.run('orders'), await pulls.run('orders')];
  expect([runs.map(({ state }) => state), issued]).toEqual([['done', 'done'], 2]);
  expect(api.seen[0]).toMatchObject({
    body: 'grant_type=client_credentials&scope=a+b',
    headers: { authorization: `Basic ${base64(`me:${encodeURIComponent(SECRET)}`)}` },
  });
});

test('a secret that the source echoes never reaches the lake', async () => {
  const api = await startApi(({ url }) => {
    const n = Number(url.searchParams.get('n'));
    const next = `/?echo=${encodeURIComponent(SECRET)}&n=${n + 1}`;
    return { items: [{ n, key: SECRET }], next: n < 10 ? next : null };
  });
  const auth = { type: 'query', name: 'key', secret: 'KEY' };
  const paging = { type: 'link', next: '/next' };
  const pulls = await pullsOn({ orders: { url: api.url, auth, records: '/items', paging } });
  const run = await pulls.start('orders');
  await pulls.step(run);
  const midway = await textOf(pulls.lake, '');
  expect((await pulls.complete(run)).rows.accepted).toBe(11);
  expect(midway + (await textOf(pulls.lake, ''))).not.toContain('the-source');
  const last = Object.fromEntries(api.seen[10]?.url.searchParams ?? []);
  expect(last).toEqual({ key: SECRET, echo: SECRET, n: '10' });
});

test('sensitive fields are sealed in pages, pieces and cursors', async () => {
  const api = await startApi(({ url }) => {
    const n = Number.parseInt(url.searchParams.get('cursor') ?? '0', 10);
    return n < 10 ? [{ n, email: `${n + 1}@private.example` }] : [];
  });
  const sensitive = { secret: 'PII', drop: ['/email'] };
  const paging = { type: 'cursor', last: '/email' };
  const incremental = { param: 'since', field: '/email' };
  const pulls = await pullsOn(
    { orders: { url: api.url, paging, incremental } },
    { streams: { 'shop/orders': { sensitive } } }
  );
  const run = await pulls.start('orders');
  await pulls.step(run);
  const midway = await textOf(pulls.lake, '');
  expect((await pulls.rows(await pulls.complete(run)))[9]).toEqual({ n: 9 });
  expect(midway + (await textOf(pulls.lake, ''))).not.toContain('private.example');
});

test('a secret that JSON escapes is hidden in a canonical record', () => {
  const secret = 'a/long"secret\\1';
  const mask = new Mask();
  mask.add('key', secret);
  const hidden = mask.hide(JSON.stringify({ echo: secret }));
  expect(JSON.parse(hidden).echo).toMatch(/^~~secret-key-\d~~$/);
});

async function echoing(secret: string, answer: unknown, settings: object = { records: '' }) {
  const { url } = await startApi(() => (answer instanceof Buffer ? new Response(answer) : answer));
  const pulls = await pullsOn({ orders: { url, auth: bearer, retrySeconds: 0, ...settings } });
  pulls.runtime.secret = () => secret;
  const run = await pulls.run('orders');
  return { run, rows: await pulls.rows(run), stored: await textOf(pulls.lake, '') };
}

test.each([
  ['k7-x2q', { echo: 'k7-x2q', text: 'you sent\nk7-x2q.' }],
  ['hunter2go', { text: 'keyhunter2goend' }],
  ['zebra', { url: '/?a=1&api_key=zebra', header: 'Bearer zebra', token: 'zebra' }],
])('the short secret %s does not land', async (secret, record) => {
  const { run, stored } = await echoing(secret, [record]);
  expect(run).toMatchObject({ rows: { accepted: 1 }, notes: [expect.stringContaining('echoed')] });
  expect(stored).not.toContain(secret);
});

test.each([
  ['zebra', { animal: 'zebra' }],
  ['73519', { zip: 73519 }],
])('data that equals the secret %s is neither changed nor stored', async (secret, record) => {
  const { run, stored } = await echoing(secret, [record]);
  expect(run).toMatchObject({ error: { code: 'pull_secret_echoed' }, batches: [] });
  expect(stored).not.toMatch(new RegExp(`\\b${secret}\\b`));
  const settings = { records: '', auth: { ...bearer, public: true } };
  expect((await echoing(secret, [record], settings)).rows).toEqual([record]);
});

test('a short secret inside a longer word is left alone', async () => {
  expect((await echoing('zebra', [{ a: 'zebrafish' }])).rows).toEqual([{ a: 'zebrafish' }]);
});

test.each([
  ...['', 'a', 'ab'].map((lead) => base64(`${lead}${SECRET}!`)),
  Buffer.from(SECRET).toString('base64url'),
  Buffer.from(SECRET).toString('hex'),
  encodeURIComponent(encodeURIComponent(SECRET)),
  SECRET.replace('+', '\\u002B'),
])('the secret is found as %s', (echo) => {
  const mask = new Mask();
  mask.add('key', SECRET);
  expect(mask.hide(echo)).toMatch(/^[\w=]{0,4}~~secret-key-\d+~~[\w=]{0,5}$/);
  expect(mask.restore(mask.hide(echo))).toBe(echo);
});

const CSV = Buffer.from(`id,url\n1,/?key=${SECRET}\n2,none\n`);

test('a download in plain text has a mark for the secret', async () => {
  const { rows, stored } = await echoing(SECRET, CSV, {});
  expect(rows.map(({ url }) => url)).toEqual(['/?key=~~secret-key-0~~', 'none']);
  expect(stored).not.toContain('the-source');
});

test.each([
  ['gzip', (csv) => Buffer.concat([gzipSync(csv.subarray(0, 20)), gzipSync(csv.subarray(20))])],
  ['padded gzip', (csv) => Buffer.concat([gzipSync(csv), Buffer.alloc(600)])],
  ['zip', (csv) => Buffer.from(zipSync({ 'a.csv': csv }))],
  ['UTF-16', (csv) => Buffer.from(`\ufeff${csv}`, 'utf16le')],
])('a download in %s is refused if it holds the secret, and only then', async (_, pack) => {
  const { run } = await echoing(SECRET, pack(CSV), {});
  expect(run).toMatchObject({ error: { code: 'pull_secret_echoed' }, batches: [] });
  expect((await echoing('another-long-secret', pack(CSV), {})).rows).toHaveLength(2);
});

test('a secret is found wherever the chunks of a download are cut', async () => {
  const mask = new Mask();
  mask.add('key', 'zebra');
  const text = Buffer.from('key=zebra,zebras,token=zebra\n'.repeat(9));
  for (let size = 1; size < 120; size++) {
    async function* chunks() {
      for (let at = 0; at < text.length; at += size) yield text.subarray(at, at + size);
    }
    const out: Uint8Array[] = [];
    for await (const chunk of maskedFile(chunks(), { head: text, name: 'a.csv' }, mask, () => {}))
      out.push(chunk);
    expect(String(Buffer.concat(out))).toBe(String(text).replaceAll('=zebra', '=~~secret-key-0~~'));
  }
});

test('a new client secret gets a new OAuth token', async () => {
  const api = await startApi(({ url }) =>
    url.pathname === '/token' ? { access_token: 'a-long-access-token' } : []
  );
  const auth = { type: 'oauth', tokenUrl: `${api.url}/token`, clientId: 'me', secret: 'KEY' };
  const pulls = await pullsOn({ orders: { url: api.url, records: '', auth } });
  await pulls.run('orders');
  pulls.runtime.secret = () => 'the-second-secret';
  await pulls.run('orders');
  expect(api.seen.map(({ url }) => url.pathname)).toEqual(['/token', '/', '/token', '/']);
});
