import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { deltaRs, hasDeltaRs } from '../support/delta-rs.ts';
import { startGateway } from '../support/gateway.ts';
import { freshLake } from '../support/lake.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { type Fault, type SeenRequest, startProxy } from '../support/proxy.ts';
import { hasFtpServer } from '../support/pulls-ftp.ts';
import { findingsOf, holdsEvents, isSegment } from './checker.ts';
import { type Evidence, lakeReader, ROWS_OF, type Stored } from './evidence.ts';
import { CANARY, planOf, pullOf, SINKS_OF, type Submission } from './plan.ts';
import { producerOf } from './producer.ts';
import { countsOf, explain, report, reportEvidence } from './report.ts';
import { startRig } from './rig.ts';
import { isLong, settle } from './settle.ts';
import { storm } from './storm.ts';

const SEED = Number(process.env.FAULT_SEED ?? 1);
const COUNT = Number(process.env.FAULT_COUNT ?? 120);
const SENDING_MS = Number(process.env.FAULT_MINUTES ?? 24 * 60) * 60_000;

const FAULTS = [
  'lose-reply',
  'reset',
  'kill',
  'all storage wiped',
  'race for a commit',
  'race for a step',
  'race for a segment',
  'shards changed',
  'call refused',
  'calls refused in a row',
  'reply of a call lost',
  ...['coordinator', 'runner', 'shard'].flatMap((kind) => [
    `${kind} killed after a write`,
    `${kind}'s alarm lost`,
    `${kind}'s alarm repeated`,
  ]),
];

/** Evidence with one flaw each, and what the checker must say of it. */
function flawsIn(evidence: Evidence): [Partial<Evidence>, RegExp][] {
  const { raw, zone, rows, notices, logs, secrets, quarantine, others } = evidence;
  const renamed = notices.bus.flatMap((one) => [one, { ...one, id: 'new' }]);
  const first = others.find(({ path }) => path.endsWith('orders/segments/999999999998.json'));
  const copy = { ...first, path: first.path.replace('999999999998', '000000000000') };
  const withoutFirst = { others: others.filter((blob) => blob !== first) };
  const withFirstRow = (change: object) => ({ zone: zone.with(0, { ...zone[0], ...change }) });
  const segment = raw.find((blob) => isSegment(blob) && blob.metadata.events !== '0');
  const withSegment = (...blobs: Stored[]) => ({
    raw: raw.flatMap((blob) => (blob === segment ? blobs : blob)),
  });
  const event = zone.find(({ path }) => path === segment.path);
  const entry = quarantine.find((blob) => !holdsEvents(blob));
  const leak = gzipSync(JSON.stringify({ mark: CANARY }));
  return [
    [withSegment(), /^raw: lost/],
    [withSegment(segment, segment), /^raw: repeated/],
    [withSegment(segment, segment), /^raw: gap/],
    [withSegment({ ...segment, metadata: { events: '0' } }), /^raw: miscounted/],
    [withSegment({ ...segment, bytes: leak }), /^lake: sensitive/],
    [{ zone: zone.filter((row) => row !== event) }, /^zone: lost/],
    [{ quarantine: quarantine.filter((blob) => !holdsEvents(blob)) }, /^quarantine: lost/],
    [withoutFirst, /^journal: gap/],
    [withoutFirst, /^journal: lost/],
    [{ others: [...others, copy] }, /^journal: repeated/],
    [{ zone: [...zone, zone[0]] }, /^zone: repeated/],
    [{ zone: [...zone, zone[0]] }, /^zone: shared/],
    [withFirstRow({ record: zone[0].record.replace('é', 'e') }), /^zone: altered/],
    [withFirstRow({ mark: null }), /^zone: mistyped/],
    [{ rows: { ...rows, cosmos: rows.cosmos.slice(1) } }, /^cosmos: lost/],
    [{ notices: { ...notices, queue: [] } }, /^queue: 0 ids/],
    [{ notices: { ...notices, bus: renamed } }, /^bus: 2 ids/],
    [{ quarantine: quarantine.filter((blob) => blob !== entry) }, /^quarantine: 0 entries/],
    [{ raw: raw.filter(({ path }) => !path.includes('/part-')) }, /^raw: partial/],
    [{ others: [{ ...quarantine[0], bytes: Buffer.from(CANARY) }] }, /^lake: sensitive/],
    [{ logs: `${logs} sig=${encodeURIComponent(secrets.at(-1) as string)}` }, /^logs: secret/],
  ];
}

async function rowsByDeltaRs({ others }: Evidence) {
  const blobs = others.map((blob) => [blob.path, { ...blob, modified: new Date() }] as const);
  const streams = Object.keys(SINKS_OF);
  const steps = streams.map((stream) => ({ stream, sql: ROWS_OF('t') }));
  return (await deltaRs(memoryLake(new Map(blobs)), streams, steps)).flat();
}

test.skipIf(!hasFtpServer)(
  `${COUNT} submissions under faults with seed ${SEED}: each is kept exactly once`,
  async () => {
    const rig = await startRig(SEED);
    const planned = planOf(SEED, COUNT);
    const signal = AbortSignal.timeout(SENDING_MS);
    const { injected, unanswered } = await storm(rig, planned, { seed: SEED, signal });
    const sent = planned.filter(({ outcome }) => outcome);
    const ways = countsOf(sent.map(({ way }) => way));
    const outcomes = countsOf(sent.map(({ outcome }) => outcome));
    const { retries } = rig.producer.tally;
    report(JSON.stringify({ sent: sent.length, ways, outcomes, retries, injected }));

    const plan = [...sent, { ...pullOf(), outcome: 'accepted' as const }];
    const { evidence, ...checked } = await settle(rig, plan);
    const findings = [...unanswered, ...checked.findings];
    reportEvidence(evidence);
    if (findings.length > 0) expect.fail(explain(findings, [...planned, pullOf()], evidence));
    if (hasDeltaRs) {
      expect(findingsOf(plan, { ...evidence, zone: await rowsByDeltaRs(evidence) })).toEqual([]);
    }
    report(`done: the checker finds nothing${hasDeltaRs ? ', nor does delta-rs' : ''}`);
    expect(Object.keys(outcomes).sort()).toEqual(['accepted', 'refused', 'spooled']);
    expect(FAULTS.filter((fault) => !injected[fault])).toEqual([]);
    // These test the checker, which needs no large lake.
    for (const [flaw, finding] of isLong(plan) ? [] : flawsIn(evidence)) {
      const found = findingsOf(plan, { ...evidence, ...flaw });
      expect(found).toContainEqual(expect.stringMatching(finding));
    }
  },
  600_000 + COUNT * 500
);

const jsonPlan = () => planOf(1, 60).filter(({ way }) => way === 'json');

async function findingsIn(sasUrl: string, plan: Submission[]) {
  const lake = await lakeReader(sasUrl)();
  return findingsOf(plan, { ...lake, notices: {}, rows: {}, logs: '', secrets: [] });
}

const SABOTAGE: [string, (request: SeenRequest) => Fault | undefined, RegExp][] = [
  [
    'ignores If-None-Match',
    ({ headers }) => {
      delete headers['if-none-match'];
      return undefined;
    },
    /^raw: overwritten/,
  ],
  ['answers 201 and stores nothing', () => ({ status: 201, code: '' }), /^raw: lost/],
];

test.each(SABOTAGE)('the checker fails a lake that %s', async (_, sabotage, finding) => {
  const { sasUrl } = await freshLake();
  const proxy = await startProxy(sasUrl);
  proxy.fault = (request) =>
    request.method === 'PUT' && request.path.startsWith('raw/') ? sabotage(request) : undefined;
  const { url, stop } = await startGateway({ sasUrl: proxy.sasUrl });
  onTestFinished(() => stop().then(proxy.stop));
  const producer = producerOf({ gateway: () => url, lakeSasUrl: sasUrl, ftpFolder: '' });
  const plan = jsonPlan();
  for (const submission of plan) await producer.submit(submission);
  expect(await findingsIn(sasUrl, plan)).toContainEqual(expect.stringMatching(finding));
});

test('the checker fails a stream of events that remembers no id', async () => {
  const config = { streams: { '*': { events: { id: 'none' } } } };
  const { url, sasUrl, stop } = await startGateway({ config });
  onTestFinished(stop);
  const producer = producerOf({ gateway: () => url, lakeSasUrl: sasUrl, ftpFolder: '' });
  const plan = planOf(1, 60).filter(({ way }) => way === 'events');
  for (const submission of plan) await producer.submit(submission);
  const found = await findingsIn(sasUrl, plan);
  for (const finding of [/^raw: repeated/, /^events: 2 winners/, /^events: accepted/])
    expect(found).toContainEqual(expect.stringMatching(finding));
});

test('the checker fails a Worker that skips expect and confirm, even after a daily check', async () => {
  const beside = `
    const { call } = Coordinator.prototype;
    Coordinator.prototype.call = async function (...args) {
      return ['expect', 'confirm'].includes(args[1]) ? {} : call.apply(this, args);
    };`;
  const { url, sasUrl, check, stop } = await startGateway({ beside });
  onTestFinished(stop);
  const producer = producerOf({ gateway: () => url, lakeSasUrl: sasUrl, ftpFolder: '' });
  const plan = jsonPlan();
  // A new coordinator lists its stream's folder, and would find what it was not told of.
  await check(plan[0].stream);
  for (const submission of plan) await producer.submit(submission);
  await check(plan[0].stream);
  const lost = plan.flatMap(({ receipt }) => (receipt ? `journal: lost ${receipt.path}` : []));
  const found = (await findingsIn(sasUrl, plan)).filter((each) => each.startsWith('journal:'));
  expect(lost).not.toEqual([]);
  expect(found.sort()).toEqual(lost.sort());
});
