// Random uploads, corrections, decisions, withdrawals and restorations, on a lake that fails.

import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { LakegateError } from '../../src/base/errors/error.ts';
import { isAtRest, isHeld, isLive } from '../../src/sources/batches/batch.ts';
import { decide } from '../../src/sources/batches/corrections/decide.ts';
import { restore, withdraw } from '../../src/sources/batches/corrections/withdraw.ts';
import { seriesRecordOf } from '../../src/sources/batches/ledger.ts';
import { deliver, logOf, outputOf, runtimeOn, STREAM, step } from '../support/batches.ts';
import { fuzzing } from '../support/fuzzing.ts';
import { eventsIn } from '../support/journal.ts';
import { memoryLake } from '../support/memory-lake.ts';

vi.spyOn(console, 'log').mockImplementation(() => {});

const file = (value: number) => `id,v\n${value},${value}\n`;

/** Each turn of the event loop moves every runner on by one request, so they interleave. */
function world(supersede: unknown, seed: number) {
  let state = seed + 1;
  const random = (below: number) => {
    state = (state * 48271) % 2147483647;
    return state % below;
  };
  const lake = memoryLake(new Map(), async () => {
    // Now and then a runner falls far behind.
    for (let turns = random(40) ? random(3) : 3000; turns > 0; turns--) await undefined;
  });
  const runtime = runtimeOn(lake, { supersede });
  const all = () =>
    [...lake.blobs.values()]
      .filter(({ path }) => path.startsWith('system/batches/log/'))
      .map(({ bytes }) => JSON.parse(Buffer.from(bytes).toString()))
      .sort((a, b) => (a.created < b.created ? -1 : 1));
  const open = () => all().filter((batch) => !(isAtRest(batch) && batch.isClosed));
  /** Two runners take a step of each open batch. */
  async function round() {
    lake.fails = () => random(60) === 0;
    const runners = open().flatMap(({ id }) => [id, id]);
    await Promise.all(runners.map((id) => step(runtime, id).catch(unlessExpected)));
    lake.fails = () => false;
  }
  async function drain() {
    for (let rounds = 0; open().length > 0; rounds++) {
      expect(rounds, 'The stream has stalled').toBeLessThan(300);
      await round();
    }
  }
  const published = () => all().filter((it) => isLive(it) && it.manifest && !it.duplicateOf);
  const values = async () => {
    const texts = await Promise.all(published().map((batch) => outputOf(lake, batch)));
    return texts.map((text) => Number(JSON.parse(text).v)).sort((a, b) => a - b);
  };
  return { lake, runtime, all, round, drain, published, values };
}

function unlessExpected(error: unknown) {
  if (!(error instanceof LakegateError)) throw error;
}

const commands = (...kinds: string[]) =>
  fc.array(fc.tuple(fc.constantFrom(...kinds), fc.nat(99), fc.nat(99)), {
    minLength: 8,
    maxLength: 16,
  });

test('one request after another, each delivery has the rows that were last asked for', async () => {
  const kinds = commands('send', 'retry', 'correct', 'resend', 'withdraw', 'restore');
  const property = fc.asyncProperty(kinds, fc.nat(999), async (sequence, seed) => {
    const { lake, runtime, drain, published, values } = world(undefined, seed);
    /** Each has its name, the value that counts, and its batches with their values. */
    const deliveries = [];
    for (const [value, [kind, which, pick]] of sequence.entries()) {
      if (kind === 'send' || deliveries.length === 0) {
        const name = `s${'abcdefghijklmnop'[value]}-2026-12-01.csv`;
        const sent = [{ id: await deliver(runtime, name, file(value)), value }];
        deliveries.push({ name, value, sent });
        await drain();
        continue;
      }
      const delivery = deliveries[which % deliveries.length];
      const { name, sent } = delivery;
      const old = sent[pick % sent.length];
      const current = published().find((batch) => batch.name === name);
      if (kind === 'retry' && current) {
        sent.push({
          id: await deliver(runtime, name, file(delivery.value)),
          value: delivery.value,
        });
      } else if (kind === 'correct') {
        sent.push({ id: await deliver(runtime, name, file(value), { corrects: old.id }), value });
        delivery.value = value;
      } else if (kind === 'resend' && current) {
        const id = await deliver(runtime, name, file(value));
        await drain();
        const held = await logOf(lake, id);
        await decide(runtime, held, { action: 'replace', by: 'a', corrects: held.held.resembles });
        sent.push({ id, value });
        delivery.value = value;
      } else if (kind === 'withdraw' && current) {
        await withdraw(runtime, current, { sender: 'a' });
        delivery.value = undefined;
      } else if (kind === 'restore' && old.value !== delivery.value) {
        await restore(runtime, await logOf(lake, old.id), 'a', 'replace');
        delivery.value = old.value;
      }
      await drain();
      const expected = deliveries.flatMap(({ value }) => value ?? []).sort((a, b) => a - b);
      expect(await values()).toEqual(expected);
    }
  });
  await fc.assert(property, fuzzing(20));
});

test('all at once, nothing stalls or doubles, and the journal and the ledger agree', async () => {
  const kinds = commands('send', 'send', 'correct', 'decide', 'withdraw', 'restore', 'wait');
  const settings = fc.constantFrom(undefined, true, 'same-name', false);
  const property = fc.asyncProperty(kinds, settings, fc.nat(999), async (sequence, given, seed) => {
    const { lake, runtime, all, round, drain, published, values } = world(given, seed);
    for (const [kind, which, pick] of sequence) {
      const among = (batches) => batches[which % batches.length];
      const name = `${'ab'[which % 2]}-2026-12-0${1 + (which % 3)}.csv`;
      const action = ['add', 'replace', 'discard'][pick % 3];
      const held = among(all().filter(isHeld));
      const gone = among(all().filter((batch) => batch.supersededBy || batch.duplicateOf));
      const live = among(published());
      const corrects = among(all().filter((batch) => batch.file))?.id;
      const replaced = action === 'replace' ? held?.held.resembles : undefined;
      const requests = {
        send: () => deliver(runtime, name, file(pick % 5)),
        correct: () => deliver(runtime, name, file(pick % 5), { corrects }),
        decide: () => held && decide(runtime, held, { action, by: 'a', corrects: replaced }),
        withdraw: () => live && withdraw(runtime, live, { sender: 'a' }),
        restore: () => gone && restore(runtime, gone, 'a', pick % 2 ? 'add' : 'replace'),
        wait: drain,
      };
      await Promise.resolve(requests[kind]()).catch(unlessExpected);
      for (let rounds = pick % 7; rounds > 0; rounds--) await round();
    }
    await drain();

    const standing = await values();
    expect(standing).toEqual([...new Set(standing)]);
    const followed = new Set();
    for (const { kind, data } of await eventsIn(lake, STREAM)) {
      if (kind !== 'batch.done') continue;
      if (data.manifest) followed.add(data.batch);
      for (const id of data.supersedes) expect(followed.delete(id)).toBe(true);
    }
    expect(followed).toEqual(new Set(published().map(({ id }) => id)));
    const digests = published().map(({ file }) => file.digest);
    for (const series of new Set(all().flatMap(({ series }) => series ?? []))) {
      const { value } = await seriesRecordOf(lake, STREAM, series);
      const own = published().filter((batch) => batch.series === series);
      expect(own.map(({ id }) => id)).toEqual(value.published ? [value.published] : []);
      // A series whose last file was a duplicate has its rows in another.
      const { file } = await logOf(lake, value.published ?? value.latest.id);
      if (file) expect(digests).toContain(file.digest);
    }
  });
  await fc.assert(property, fuzzing(20));
});
