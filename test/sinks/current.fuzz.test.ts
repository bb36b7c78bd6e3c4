// The view, the sinks of records, /records and the history agree with a model, whatever comes when.

import fc from 'fast-check';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { historyOf } from '../../src/consumers/history/versions.ts';
import { storeOf } from '../../src/consumers/sinks/records/access.ts';
import { removeRows } from '../../src/consumers/sinks/records/transactions.ts';
import { statusOf } from '../../src/consumers/sinks/status.ts';
import { everyItem } from '../../src/lake/pages.ts';
import { withdraw } from '../../src/sources/batches/corrections/withdraw.ts';
import { reconcile, retain } from '../retention/support.ts';
import { finish, logOf, run, STREAM } from '../support/batches.ts';
import { seeds } from '../support/fuzzing.ts';
import { commitLanded } from '../support/journal.ts';
import { landSegment } from '../support/segments.ts';
import { cosmosSink, cosmosSinkBy, type TestSink, tableSink } from '../support/sinks.ts';
import { afterDdl } from '../tables/current.ts';
import { compact, land } from '../tables/support.ts';
import { lines, streamInto } from './current.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});

const deletedWhen = { '/gone': true };
const RULES = [
  { key: ['shop', 'id'], newestBy: 'at', deletedWhen },
  { key: ['alt', 'shop'], newestBy: 'at', deletedWhen },
  { key: ['shop', 'id'], newestBy: 'rev', deletedWhen },
  { key: ['shop', 'id'], deletedWhen },
  { key: ['shop'], newestBy: 'at' },
];
const RETENTION = { retention: { raw: { afterDays: 0 } } };

const anyOf = fc.constantFrom;
const rank = anyOf(1, 2, 9, 10, 11);
const place = { shop: anyOf('n', 's'), id: anyOf('a', 'a', 'b'), alt: anyOf('n', 'a') };
const record = fc.oneof(
  { weight: 4, arbitrary: fc.record({ ...place, at: rank, rev: rank, v: fc.nat(999) }) },
  { weight: 1, arbitrary: fc.record({ ...place, at: rank, gone: anyOf(true) }) },
  { weight: 1, arbitrary: fc.record({ ...place, gone: anyOf(true) }) }
);
const action = fc.record({
  kind: anyOf(
    ...['json', 'late', 'late', 'ndjson', 'yaml', 'repeat', 'file', 'file', 'file', 'correct'],
    ...['correct', 'withdraw', 'step', 'deliver', 'deliver', 'retain', 'rule', 'lose', 'check'],
    ...['events', 'events', 'feed', 'feed']
  ),
  records: fc.array(record, { minLength: 1, maxLength: 4 }),
  pick: fc.nat(1000),
});

const keyOf = ({ key }, record) =>
  key.length > 1 ? JSON.stringify(key.map((field) => record[field])) : record[key[0]];

/** Each key's newest version. In the order of arrival, one wins unless its rank is below one before it. */
function model(rule, versions) {
  const order = ({ received, path, ordinal }) => `${received} ${path} ${ordinal}`;
  const keys = new Map();
  for (const version of versions.toSorted((a, b) => (order(a) < order(b) ? -1 : 1))) {
    const { op, before, after, source } = version.record;
    const row = before ?? after ?? version.record;
    const key = keyOf(rule, row);
    const isDeleted = op === 'd' || Boolean(rule.deletedWhen && row.gone);
    const value = row[rule.newestBy];
    if (rule.newestBy && value === undefined && !isDeleted) continue;
    // A change's place in the log decides among equal values.
    const rank = rule.newestBy ? value && value * 100 + (source?.lsn ?? 0) : source?.lsn;
    const highest = keys.get(key)?.highest ?? 0;
    if (!(rank < highest)) keys.set(key, { ...version, isDeleted, highest: rank ?? highest });
  }
  return keys;
}

let stores: Record<string, TestSink>;
beforeAll(async () => {
  const [table, cosmos, shops] = await Promise.all([
    tableSink(),
    cosmosSink(),
    cosmosSinkBy('/shop'),
  ]);
  stores = { table, cosmos, shops };
}, 60_000);
afterAll(() => Promise.all(Object.values(stores).map((store) => store.stop())));

test.each(seeds(3, 25))(
  'all show the same versions, with seed %i',
  { timeout: 120_000 },
  async (seed) => {
    let rule = RULES[0];
    const { runtime, configure, step, deliver, records, record } = streamInto(stores, {
      ...rule,
      ...RETENTION,
    });
    const names = Object.keys(stores);
    for (const name of names) {
      const store = await storeOf(runtime, STREAM, name);
      for await (const row of everyItem((cursor) => store.page(cursor, 100))) {
        await removeRows(store, [row]);
      }
    }
    let versions = [];
    let batches: string[] = [];
    let sent = 0;
    const note = (all: object[], path: string, received: string, batch?: string) =>
      versions.push(...all.map((record, ordinal) => ({ record, path, received, ordinal, batch })));
    const drop = (batch: string) => {
      versions = versions.filter((each) => each.batch !== batch);
      batches = batches.filter((each) => each !== batch);
    };

    async function payload(all: object[], type = 'json', lateMs = 0) {
      const text =
        type === 'yaml' ? all.map((each) => `---\n${lines([each])}`).join('') : lines(all);
      const now = () => new Date(+runtime.now() - lateMs);
      const { path } = await land({ ...runtime, now }, `p${sent++}`, text, `application/${type}`);
      note(all, path, (await runtime.lake.head(path)).metadata.received);
      await commitLanded(runtime, STREAM);
    }

    async function events(all: object[]) {
      const entries = all.map((each, n) => [`e${sent}-${n}`, JSON.stringify(each)]);
      const { path, runs } = await landSegment(runtime, ++sent, [
        { events: Object.fromEntries(entries) },
      ]);
      note(all, path, runs[0].received);
    }

    async function file(some: object[], corrects?: string) {
      const all = some.map((each) => ({ ...each, file: sent }));
      const batch = await run(runtime, `f${'x'.repeat(sent++)}.ndjson`, lines(all), { corrects });
      expect(batch.state).toBe('done');
      if (corrects) drop(corrects);
      batches.push(batch.id);
      note(all, batch.outputs[0], batch.received ?? batch.created, batch.id);
    }

    async function check() {
      for (const name of names) stores[name].front.fault = () => undefined;
      do {
        await deliver();
        runtime.clock.ahead += 400_000;
      } while ((await statusOf(runtime, STREAM)).some(({ state }) => state !== 'current'));
      const newest = model(rule, versions);
      const alive = [...newest].filter(([, { isDeleted }]) => !isDeleted);
      const expected = Object.fromEntries(alive.map(([key, { record }]) => [key, record]));
      for (const name of names) {
        expect(await records(name, 3), name).toEqual(expected);
        const held = (await stores[name].held()).filter(
          ({ json, record }) => json ?? record?.lg_json0
        );
        expect(held.map(({ key }) => key).sort(), name).toEqual(Object.keys(expected).sort());
      }
      for (const [key, { isDeleted, record: wanted, path, ordinal }] of newest) {
        for (const name of names) expect(await record(name, key)).toEqual(expected[key]);
        const { versions: listed, complete } = await historyOf(runtime, STREAM, {
          key,
          limit: 200,
        });
        expect(complete).toBe(true);
        const [current, ...others] = listed.filter((each) => each.current);
        expect([current?.deleted, others], key).toEqual([isDeleted, []]);
        // It is listed under its first arrival, which a repeat shares its value with.
        const first = versions.find(
          (each) => each.path === current.path && each.ordinal === current.ordinal
        );
        if (current.repeats === 0) expect(current).toMatchObject({ path, ordinal });
        else if (first) expect(first.record).toEqual(wanted);
      }
      if (versions.length === 0) return;
      await compact(runtime);
      const view = await afterDdl(runtime, 'SELECT _key, _record FROM vendor_orders_current');
      expect(Object.fromEntries(view.map((row) => [row._key, JSON.parse(row._record)]))).toEqual(
        expected
      );
    }

    for (const { kind, records: all, pick } of fc.sample(action, { seed, numRuns: 40 })) {
      const batch = batches[pick % batches.length];
      const sink = names[pick % names.length];
      if (kind === 'json') await payload(all.slice(0, 1));
      if (kind === 'late') await payload(all, 'x-ndjson', pick * 20);
      if (kind === 'ndjson') await payload(all, 'x-ndjson');
      if (kind === 'events') await events(all);
      if (kind === 'feed') {
        const changes = all.map(({ gone, ...row }: { gone?: boolean }, n) => ({
          ...(gone ? { op: 'd', before: row } : { op: 'u', after: row }),
          source: { lsn: 1 + ((pick + 7 * n) % 9) },
        }));
        await payload(changes, 'x-ndjson', pick % 2 ? pick * 20 : 0);
      }
      if (kind === 'yaml') await payload(all, 'yaml');
      if (kind === 'repeat' && versions.length > 0)
        await payload([versions[pick % versions.length].record]);
      if (kind === 'file' || kind === 'correct')
        await file(all, kind === 'file' ? undefined : batch);
      if (kind === 'withdraw' && batch) {
        const { id } = await withdraw(runtime, await logOf(runtime.lake, batch), {
          sender: 'admin',
        });
        await finish(runtime, id);
        drop(batch);
      }
      if (kind === 'step') for (let left = pick % 5; left >= 0; left--) await step(sink);
      if (kind === 'deliver') await deliver();
      if (kind === 'retain') {
        await deliver();
        await compact(runtime);
        runtime.clock.ahead += 3_600_000;
        await retain(runtime);
      }
      if (kind === 'rule') {
        rule = RULES[pick % RULES.length];
        configure({ ...rule, ...RETENTION });
      }
      if (kind === 'lose') {
        // What fails is retried after later records, which reorders the deliveries.
        let left = 2;
        const fault = pick % 2 ? 'lose-reply' : { status: 500 };
        stores[sink].front.fault = () => (left-- === 0 ? fault : undefined);
      }
      if (kind === 'check') await check();
    }
    await check();
    const { findings } = await reconcile(runtime);
    expect(
      findings.filter(({ where, kind }) => where === 'deliveries' && kind === 'missing')
    ).toEqual([]);
  }
);
