// After a rollback, a gateway meets state that a newer release wrote. Here each kind of record in
// the fixture is given a higher format. It must be refused, stay as it is, and hold up its work only
// until it can be read again.

import pMap from 'p-map';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { hasFtpServer } from '../support/pulls-ftp.ts';
import { bearer, type Sent, until } from './client.ts';
import { FOLDER, facts, openFixture, type Upgraded } from './fixture.ts';
import { startOutbox } from './partner.ts';
import {
  dumpRows,
  dumpSpool,
  getBlob,
  listBlobs,
  loadRows,
  loadSpool,
  putBlob,
  readLines,
  type Stored,
} from './stores.ts';

const { keys, batches, open, runs } = facts;
const REFUSAL = /has format 99, and this release reads up to format \d\. Deploy the newer release/;

const get = (path: string, headers = {}) => ({ method: 'GET', path, headers });
const post = (path: string, value = {}) => ({ method: 'POST', path, text: JSON.stringify(value) });
const retention = (stream: string) =>
  post(`/retention/${stream}`, { dryRun: true, cursor: 'raw:held:' });
const metrics = readLines(FOLDER, 'answers').find(({ request }) =>
  request.path.startsWith('/metrics')
);

/** The logs come first, while the gateway has no copy of them. */
const READ_BY_REQUESTS: [RegExp, Sent][] = [
  [/^system\/keys\/log\/0+1\.json/, get('/keys/self', bearer(keys.vendor.key))],
  [/^system\/registry\/log\/0+1\.json/, get('/registry/subjects')],
  [/^raw\/misc\/formats\/json\.json/, readLines(FOLDER, 'sent')[0].request],
  [
    /^raw\/misc\/formats\/gzip\.json/,
    get('/diff?from=raw/misc/formats/gzip.json&to=raw/misc/formats/json.json'),
  ],
  [/^raw\/kafka\//, get('/inventories/kafka/clicks?of=raw')],
  [
    /^raw\/vendor\/prices\/.*_manifest/,
    get(`/batches/${batches.correction}/diff?from=${batches.corrected}`),
  ],
  [/^raw\/vendor\/customers\/.*_manifest/, get('/inventories/vendor/customers?of=journal')],
  [/^quarantine\/misc\//, get('/quarantine')],
  [/^quarantine\/misc\/counts\//, post('/quarantine/replay', { stream: 'misc/counts' })],
  [
    /^landing\/crm\/people\/files\//,
    get(`/unsealed/landing/crm/people/files/${batches.sealed}.people.csv.sealed`),
  ],
  [/^system\/batches\/log\//, get(`/batches/${batches.correction}`)],
  [/^system\/batches\/rejected\//, get(`/batches/${batches.partial}/rejected`)],
  [/^system\/batches\/missed\//, get('/missed-deliveries?stream=vendor/monthly')],
  [/^system\/uploads\/open\//, post(`/uploads/vendor/uploads/${open.unsent}/renew`)],
  [/^system\/journal\/shop\/orders\/segments\//, get('/inventories/shop/orders?of=journal')],
  [/^system\/deliveries\/.*\/cursor\.json/, get('/deliveries/shop/orders')],
  [/^system\/deliveries\/.*\/dead\//, get('/deliveries/shop/orders/ops/dead-letters')],
  [/^system\/history\/.*\/state\.json/, get('/history/shop/orders?key=A')],
  [/^system\/metrics\/days\//, metrics.request],
  [/^system\/pulls\/catalog\/state\.json/, get('/pulls')],
  [/^system\/pulls\/.*\/runs\//, get('/pulls/orders/runs')],
  [/^system\/pulls\/.*\/dead-letters\//, get('/pulls/catalog/dead-letters')],
  [/^system\/retention\/.*\/state\.json/, retention('vendor/archive')],
  [/^system\/retention\/.*\/held\//, retention('vendor/archive')],
  [/^system\/audit\/.*\/retention\//, get('/audit/vendor/archive?of=retention')],
  [/^system\/audit\/.*\/erasure\//, get('/audit/shop/orders?of=erasure')],
];

const READ_IN_THE_BACKGROUND = [
  /^system\/batches\/due\//,
  /^system\/batches\/ledger\/vendor\/prices\/.*\.json/,
  /^system\/uploads\/copies\//,
  /^system\/pulls\/.*\.parameters/,
  /^system\/providers\//,
  /^raw\/shop\/orders\/backlog-1\.json/,
];

/** Each of a stream that no earlier test wakes, since the move into the table reads them once. */
const READ_BY_THE_MOVE = {
  'github/push': /^system\/query\/github\/push\/state\.json/,
  'crm/people': /^system\/query\/crm\/people\/requests\.json/,
  'misc/damaged': /^system\/query\/misc\/damaged\/unreadable\//,
};

const FTP_LEDGER = /^system\/pulls\/.*\/files\.json/;
const MINUTES = /^system\/metrics\/hours\//;
const LOG_SUMMARIES = /^system\/(keys|registry)\/(snapshot|recent)\.json/;

const NOT_TRIED = [
  // Nothing reads the state of the release's sweep, nor its lists of each batch's Parquet files.
  /^system\/(sweep|query\/.*\/batches)\//,
  // Read only once the drop folders no longer fit one page.
  /^system\/uploads\/sweeps\//,
  // Marks, of which only the name is read.
  /^system\/(batches\/(open|index|ledger\/.*\/repeats)|erasures|retention\/.*\/acknowledged)\//,
  // Reached only through a record that is tried, and whose format stands for theirs.
  /^system\/(history\/.*\/runs|registry\/texts|pulls\/.*\/pieces)\//,
  // Read only once a journal has 128 further segments.
  /^system\/journal\/.*\/summaries\//,
];

let gateway: Upgraded;
beforeAll(async () => {
  gateway = await openFixture();
});
afterAll(() => gateway?.stop());

function raised(blob: Stored): Stored {
  const metadata = { ...blob.metadata };
  for (const name of ['format', 'form', 'sealed']) {
    if (name in metadata) metadata[name] = metadata[name].replace(/^\d+/, '99');
  }
  return { ...blob, metadata, text: blob.text?.replace(/"format": ?1\b/, '"format":99') };
}

/** Runs `meet` while the blobs have a higher format, and checks that it leaves them alone. */
async function whileNewer(blobs: Stored[], meet: () => Promise<unknown>) {
  expect(blobs).not.toEqual([]);
  const put = (blob: Stored) => putBlob(gateway.sasUrl, blob);
  const etags = await pMap(blobs, (blob) => put(raised(blob)));
  try {
    await meet();
    const heads = await pMap(blobs, ({ path }) => gateway.lake.head(path));
    expect(heads.map((head) => head?.etag.replaceAll('"', ''))).toEqual(etags);
  } finally {
    await pMap(blobs, put);
  }
}

const blobsOf = (...kinds: RegExp[]) =>
  gateway.blobs.filter(({ path }) => kinds.some((kind) => kind.test(path)));

const refusalInLog = (kind: RegExp) =>
  until(`a refusal of ${kind}`, async () =>
    gateway.logs.some((line) => REFUSAL.test(line) && kind.test(JSON.parse(line).reason))
  );

async function expectRefusal(request: Sent) {
  const { status, body } = await gateway.send(request);
  expect({ status, said: body.detail ?? body.message }).toEqual({
    status: 503,
    said: expect.stringMatching(REFUSAL),
  });
}

test('each kind of record in the fixture is accounted for', () => {
  const tried = [
    ...READ_BY_REQUESTS.map(([kind]) => kind),
    ...READ_IN_THE_BACKGROUND,
    ...Object.values(READ_BY_THE_MOVE),
  ];
  const known = blobsOf(...tried, FTP_LEDGER, MINUTES, LOG_SUMMARIES, ...NOT_TRIED);
  // A path without its stream, its pull, its ids and its numbers.
  const kindOf = ({ path }) =>
    path
      .replace(/(shop|vendor|misc|crm|api|ftp|kafka|github|stripe|shopify|lakegate)\/[^/]+/, '')
      .replace(/pulls\/\w+|names\/.*|contents\/.*/, (part) => part.split('/')[0])
      .replace(/[^/]*\d[^/]*/g, '');
  const kinds = new Set(known.map(kindOf));
  expect(
    blobsOf(/^system\//)
      .map(kindOf)
      .filter((kind) => !kinds.has(kind))
  ).toEqual([]);
});

test.for(READ_BY_REQUESTS)('%s is refused to a request', async ([kind, request]) => {
  const quarantine = () => listBlobs(gateway.sasUrl, 'quarantine/');
  await whileNewer(blobsOf(kind), async () => {
    const before = await quarantine();
    await expectRefusal(request);
    expect(await quarantine()).toEqual(before);
  });
  await until('an answer', async () => (await gateway.send(request)).status < 500);
});

test("the minutes of metrics are refused, in whichever hour's file", async () => {
  const hour = new Date(Date.now() - 7_200_000).toISOString().slice(0, 13);
  const file = { ...blobsOf(MINUTES)[0], path: `system/metrics/hours/${hour}.json` };
  await whileNewer([file], () => expectRefusal(get(`/metrics?step=minute&since=${hour}:00:00Z`)));
});

test("a log's summaries are passed over, and not written again", async () => {
  const summaries = blobsOf(LOG_SUMMARIES).map((blob) => ({
    ...blob,
    metadata: { ...blob.metadata, format: '1' },
  }));
  await whileNewer(summaries, async () => {
    await gateway.call('POST', `/keys/${keys.late.id}/rotate`, {});
    await gateway.register('new', { type: 'null' });
  });
});

test('the move into a table waits, and goes on afterwards', async () => {
  const streams = Object.keys(READ_BY_THE_MOVE);
  const kinds = Object.values(READ_BY_THE_MOVE);
  await whileNewer(blobsOf(...kinds), async () => {
    await pMap(streams, (stream) => gateway.call('POST', `/compactions/${stream}`));
    await pMap(kinds, refusalInLog);
  });
  for (const stream of streams) expect((await gateway.compact(stream)).version).toBeDefined();
});

async function ofTable(name: string): Promise<Stored[]> {
  const path = `system/tables/github/push/${name}.json`;
  return [{ path, metadata: {}, text: `${await getBlob(gateway.sasUrl, path)}` }];
}

test.for(['state', 'requests'])("a table's %s.json is refused to a request", async (name) => {
  await whileNewer(await ofTable(name), () => expectRefusal(get('/compactions/github/push')));
});

test('the status names state that it cannot read', async () => {
  await whileNewer(await ofTable('state'), async () => {
    const { checks } = (await gateway.send(get('/status'))).body;
    const refused = checks.filter(({ state, fix }) => state === 'failed' && REFUSAL.test(fix));
    expect(refused.map(({ name }) => name)).toEqual(['compaction']);
  });
});

test('jobs and the schedule wait, and go on afterwards', async () => {
  const spooled = readLines(FOLDER, 'spool');
  const newerSpool = spooled.map(raised);
  await loadSpool(gateway.runtime, newerSpool);
  const [provider] = blobsOf(/^system\/providers\//);
  const others = READ_IN_THE_BACKGROUND.filter((kind) => !kind.test(provider.path));
  const lines = { pull: 'lines', id: runs.waiting };
  let waiting: string;
  // A run reads its parameters before it books a request.
  await whileNewer([provider], async () => {
    await whileNewer(blobsOf(...others), async () => {
      waiting = await gateway.putFile('vendor/prices/new.csv', 'sku,cents\nZ,1\n');
      await gateway.tick();
      await pMap([...others, /^webhooks\//], refusalInLog);
      await gateway.once(
        `/batches/${waiting}`,
        ({ retrying }) => retrying?.code === 'state_unreadable'
      );
    });
    await refusalInLog(/^system\/providers\//);
  });
  expect(await dumpSpool(gateway.runtime)).toEqual(newerSpool);

  await loadSpool(gateway.runtime, spooled);
  await gateway.tick();
  await expect.poll(() => dumpSpool(gateway.runtime)).toEqual([]);
  const ended = await Promise.all([
    gateway.batch(waiting),
    gateway.batch(open.uncopied),
    gateway.run(lines),
  ]);
  expect(ended.map(({ state }) => state)).toEqual(['done', 'done', 'done']);
  expect(await gateway.compact('shop/orders')).toMatchObject({ unreadable: { count: 0 } });
  const { items } = await gateway.once('/deliveries/shop/orders', (body) =>
    body.items.every(({ state }) => state === 'current')
  );
  expect(items.map(({ deadLetters }) => deadLetters)).toEqual([1, 0]);
});

test.skipIf(!hasFtpServer)(
  'an FTP pull waits, and fetches nothing again',
  async ({ onTestFinished }) => {
    const outbox = await startOutbox();
    onTestFinished(outbox.stop);
    let run: { pull: string; id: string };
    await whileNewer(blobsOf(FTP_LEDGER), async () => {
      run = await gateway.call('POST', '/pulls/outbox/runs', {});
      await refusalInLog(FTP_LEDGER);
    });
    expect([(await gateway.run(run)).state, outbox.downloads]).toEqual(['done', []]);
  }
);

test("a sink's rows are neither read nor replaced", async () => {
  const newer = (await dumpRows(gateway.env)).map(({ sink, row }) => ({
    sink,
    row: { ...row, [sink === 'table' ? 'lg_format' : 'format']: 99 },
  }));
  await loadRows(gateway.env, newer);
  for (const path of ['shop/orders', 'shop/orders/A', 'vendor/prices', 'vendor/prices/A']) {
    await expectRefusal(get(`/records/${path}`));
  }
  gateway.logs.length = 0;
  await gateway.ingest('shop/orders', 'newest', { order: 'A', revision: 9 });
  await gateway.file('vendor/prices/newest.csv', 'sku,cents\nA,9\n');
  await pMap([/^An item of the container/, /^A row of the table/], refusalInLog);
  expect(await dumpRows(gateway.env)).toEqual(expect.arrayContaining(newer));
});
