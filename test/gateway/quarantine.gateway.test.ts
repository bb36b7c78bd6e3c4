import pMap from 'p-map';
import pRetry from 'p-retry';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { containerSasUrl } from '../../src/apps/cli/dev/azurite.ts';
import { sha256 } from '../../src/lake/digest.ts';
import { everyItem } from '../../src/lake/pages.ts';
import { startSteadyAzurite } from '../support/azurite.ts';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { pathsIn, textIn } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';

/** The full demonstration takes minutes: QUARANTINE_PAYLOADS=10000 runs it. */
const PAYLOADS = Number(process.env.QUARANTINE_PAYLOADS ?? 300);

const NDJSON = { 'content-type': 'application/x-ndjson' };
const contractOf = (type: string) => ({
  config: { streams: { 'shop/*': { contract: { file: 'c.json' } } } },
  files: { 'c.json': JSON.stringify({ properties: { n: { type } }, required: ['n'] }) },
});

// Two gateways on one lake: before and after a wrong contract is fixed.
let broken: Gateway;
let fixed: Gateway;
let azurite: ReturnType<typeof startSteadyAzurite>;
let proxy: Awaited<ReturnType<typeof startProxy>>;

beforeAll(async () => {
  azurite = startSteadyAzurite({ isIndexed: true });
  const sasUrl = await containerSasUrl(await azurite.ready, 'lake');
  proxy = await startProxy(sasUrl);
  broken = await startGateway({ ...contractOf('integer'), sasUrl });
  fixed = await startGateway({ ...contractOf('number'), sasUrl: proxy.sasUrl });
});
afterAll(async () => {
  await Promise.all([broken.stop(), fixed.stop()]);
  proxy.stop();
  await azurite.child.stop();
});

const list = async (query: string) => (await broken.json('GET', `/quarantine?${query}`)).body.items;
const replay = async (gateway: Gateway, body: object) =>
  (await gateway.json('POST', '/quarantine/replay', body)).body.items;
const command = (gateway: Gateway, ...args: string[]) =>
  lakegate(['quarantine', ...args, '--url', gateway.url], { env: { LAKEGATE_KEY: ADMIN_KEY } });

describe('keeping', () => {
  it('keeps the bytes once with the reason, and leaves the id free', async () => {
    const bytes = Buffer.from([0x7b, 0x0a, 0x22, 0xff, 0x22]);
    const first = await broken.ingest('shop/keep', 'a', bytes);
    const retry = await broken.ingest('shop/keep', 'a', bytes);
    expect(retry.body.quarantine).toBe(first.body.quarantine);
    const kept = await broken.fetch(`/objects/${first.body.quarantine}`);
    expect(Buffer.from(await kept.arrayBuffer())).toEqual(bytes);
    const { code, quarantine: path, detail: message } = first.body;
    expect(await list('stream=shop/keep')).toMatchObject([
      { path, code, message, id: 'a', line: 2 },
    ]);
    expect((await broken.ingest('shop/keep', 'a', '{"n":1}')).status).toBe(201);
  });

  it("fits the longest id and reason into Azure's 8 KB of metadata", async () => {
    const id = Buffer.from('注'.repeat(341)).toString('latin1');
    const type = { 'content-type': `application/x-ndjson; x=${'%'.repeat(3000)}` };
    await fixed.ingest('shop/long', id, `{"${'注'.repeat(2000)}":1}\n`.repeat(50), type);
    const { headers } = proxy.requests.findLast(({ path }) => path.startsWith('quarantine/')) ?? {};
    const metadata = Object.entries(headers ?? {}).filter(([name]) =>
      name.startsWith('x-ms-meta-')
    );
    expect(metadata.flat().join('').length).toBeGreaterThan(3000);
    expect(metadata.flat().join('').length).toBeLessThan(8000);
  });

  it('does not refuse the retry of a payload that an earlier contract let in', async () => {
    await fixed.ingest('shop/retry', 'a', '{"n":1.5}');
    await fixed.ingest('shop/retry', 'b', '{"n":1}\n{"n":1.5}', NDJSON);
    const answers = [
      await broken.ingest('shop/retry', 'a', '{"n":1.5}'),
      await broken.ingest('shop/retry', 'b', '{"n":1}\n{"n":1.5}', NDJSON),
    ];
    expect(answers.map(({ body }) => body.status)).toEqual(['already_exists', 'already_exists']);
    expect(await list('stream=shop/retry')).toEqual([]);
  });

  it('knows the retry of a payload that landed in part, and loses no other broken line', async () => {
    const rows = '{"n":1}\n{"n":1.5}';
    const { body } = await broken.ingest('shop/part', 'a', rows, NDJSON);
    const retry = await fixed.ingest('shop/part', 'a', rows, NDJSON);
    expect(retry.body).toMatchObject({ status: 'already_exists', quarantine: body.quarantine });

    await fixed.ingest('shop/part', 'b', rows, NDJSON);
    const longer = await broken.ingest('shop/part', 'b', `${rows}\n{"n"`, NDJSON);
    expect(await textIn(broken.lake, longer.body.quarantine)).toBe(`${rows}\n{"n"`);
    expect(longer.body.code).toBe('id_conflict');
  });

  it('filters by stream, code and time', async () => {
    await broken.ingest('shop/filter', 'syntax', '{');
    await broken.ingest('shop/filter2', 'other', '{');
    await broken.ingest('shop/filter', 'contract', '{}');
    const ids = async (query: string) => (await list(query)).map(({ id }) => id).sort();
    const [{ received }] = await list('stream=shop/filter&code=contract_violation');
    expect(await ids('stream=shop/filter*&code=invalid_json')).toEqual(['other', 'syntax']);
    expect(await ids(`stream=shop/filter&since=${received}`)).toEqual(['contract']);
    expect(await ids(`stream=shop/filter&until=${received}`)).toEqual(['syntax']);
    expect((await command(broken, 'list', '--stream', 'shop/filter2')).stdout).toContain(
      'invalid_json'
    );
  });
});

describe('replay', () => {
  it('lands one entry as its sender sent it, after a dry run that writes nothing', async () => {
    const paths = [(await broken.ingest('shop/one', 'a', '{"n":1.50}')).body.quarantine];
    const [entry] = await list('stream=shop/one');
    expect(await replay(broken, { paths })).toMatchObject([
      { status: 'refused', code: 'contract_violation' },
    ]);
    expect(await replay(fixed, { paths, dryRun: true })).toMatchObject([{ status: 'created' }]);
    expect(await pathsIn(broken.lake, 'raw/shop/one/')).toEqual([]);

    const path = 'raw/shop/one/a.json';
    expect(await replay(fixed, { paths })).toMatchObject([{ status: 'created', path }]);
    expect(await replay(fixed, { paths })).toMatchObject([{ status: 'already_exists', path }]);
    expect((await broken.lake.head(path))?.metadata.received).toBe(entry.received);
    expect(await list('stream=shop/one')).toEqual([]);
    expect(await list('stream=shop/one&state=replayed')).toEqual([{ ...entry, replayedTo: path }]);
    expect(await textIn(broken.lake, paths[0])).toBe('{"n":1.50}');
  });

  it('lands rejected records beside the accepted, and keeps those still rejected', async () => {
    const { body } = await broken.ingest(
      'shop/rows',
      'a',
      '{"n":1}\n{"n":2.5}\n\n{"n"\n{"n":3}',
      NDJSON
    );
    expect(body).toMatchObject({ accepted: 2, rejected: [{ line: 2 }, { line: 4 }] });
    const [outcome] = await replay(fixed, { stream: 'shop/rows' });
    expect(await textIn(broken.lake, body.path)).toBe('{"n":1}\n{"n":3}\n');
    expect(await textIn(broken.lake, outcome.path)).toBe('{"n":2.5}\n');
    expect((await textIn(broken.lake, outcome.quarantine))?.trim()).toBe('{"n"');
    expect((await command(fixed, 'replay', '--stream', 'shop/rows')).code).toBe(1);
  });

  it(`lands each of ${PAYLOADS} exactly once, through an outage`, {
    timeout: 3_600_000,
  }, async () => {
    const ids = Array.from({ length: PAYLOADS }, (_, n) => n);
    const post = (n: number) =>
      patiently(async () => {
        const { status } = await broken.ingest('shop/many', `${n}`, `{"n":${n}.5}`);
        expect(status).not.toBe(503);
        return status;
      });
    expect(new Set(await pMap(ids, post, { concurrency: 8 }))).toEqual(new Set([422]));
    expect(await idsIn('waiting')).toEqual(ids);

    // The lake fails between landing a payload and marking its entry.
    let marks = 0;
    proxy.fault = ({ headers }) =>
      headers['if-match'] && ++marks > PAYLOADS / 3 ? 'reset' : undefined;
    while (marks <= PAYLOADS / 3) {
      expect((await command(fixed, 'replay', '--stream', 'shop/many')).code).toBe(2);
    }
    proxy.fault = () => undefined;
    const early = await landed();
    expect(early.length).toBeGreaterThan((await idsIn('replayed')).length);
    expect(early.length).toBeLessThan(PAYLOADS);

    expect(await finished('replay')).toMatchObject({ code: 0 });
    const blobs = new Map((await landed()).map((blob) => [blob.path, blob]));
    expect(blobs.size).toBe(PAYLOADS);
    expect(ids.map((n) => blobs.get(`raw/shop/many/${n}.json`)?.metadata.digest)).toEqual(
      ids.map((n) => `sha256:${sha256(`{\n  "n": ${n}.5\n}\n`)}`)
    );
    expect(early.map(({ path }) => blobs.get(path))).toEqual(early);
    expect(await idsIn('replayed')).toEqual(ids);
  });
});

/** A busy machine can make the lake too slow, and the answer to that is to send again. */
function patiently<Result>(work: () => Promise<Result>) {
  return pRetry(work, { retries: 20, factor: 1 });
}

function finished(...args: string[]) {
  return patiently(async () => {
    const run = await command(fixed, ...args, '--stream', 'shop/many');
    expect(run.code, run.stderr).not.toBe(2);
    return run;
  });
}

async function idsIn(state: string) {
  const lines = (await finished('list', '--json', '--state', state)).stdout.split('\n');
  const ids = lines.filter(Boolean).map((line) => Number(JSON.parse(line).id));
  return ids.sort((a, b) => a - b);
}

async function landed() {
  const page = (cursor?: string) =>
    patiently(() => broken.lake.list('raw/shop/many/', { cursor, limit: 500 }));
  const blobs = [];
  for await (const blob of everyItem(page)) blobs.push(blob);
  return blobs;
}
