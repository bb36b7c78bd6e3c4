import { expect } from 'vitest';
import { follow } from '../../src/consumers/sinks/follow/step.ts';
import { digestOf } from '../../src/lake/digest.ts';
import { rawPath } from '../../src/lake/paths.ts';
import { parseStream } from '../../src/lake/stream.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { landingOf } from '../../src/stream/event.ts';
import { runtimeOn } from '../support/batches.ts';
import { type GatewayOptions, startGateway } from '../support/gateway.ts';
import { journalOn, stepOf } from '../support/journal.ts';

export const PATIENCE = { timeout: 60_000, interval: 100 };

export type Rig = Awaited<ReturnType<typeof startRig>>;

/** A gateway, and a way to fill its journal with chosen times and without waking its sinks. */
export async function startRig(options: GatewayOptions, { needsBlobs = true } = {}) {
  const gateway = await startGateway(options);
  const journal = journalOn(gateway.lake);
  const append = (stream: string, events) => journal.append(parseStream(stream), events);
  const store = async (
    stream: string,
    id: string,
    lines: string[],
    received = new Date().toISOString()
  ) => {
    const path = rawPath(parseStream(stream), id, 'ndjson');
    const bytes = Buffer.from(lines.map((line) => `${line}\n`).join(''));
    const metadata = { id, digest: digestOf(bytes), received };
    const facts = { contentType: 'application/x-ndjson', metadata };
    if (needsBlobs) await gateway.lake.create(path, bytes, facts);
    return landingOf({ path, metadata });
  };
  const status = async (stream: string) =>
    (await gateway.json('GET', `/deliveries/${stream}`)).body.items;
  const letters = async (stream: string, sink = 'out') =>
    (await gateway.json('GET', `/deliveries/${stream}/${sink}/dead-letters`)).body.items;
  /** Wakes the stream's sinks, and waits until they have nothing left to try. */
  const drain = (stream: string) =>
    expect
      .poll(async () => {
        await gateway.check(stream);
        return (await status(stream)).filter(({ state }) => state !== 'current');
      }, PATIENCE)
      .toEqual([]);
  return {
    ...gateway,
    append,
    status,
    letters,
    drain,
    /** One step of a sink, from this process, so that a test can look between two tries. */
    step(stream: string, sink = 'out') {
      const config = configSchema.parse(options.config);
      const runtime = { ...runtimeOn(gateway.lake), config, secret: (name) => options.env[name] };
      return stepOf(follow, runtime, stream, sink);
    },
    /** One payload of canonical lines, in a segment of its own. */
    land: async (...payload: Parameters<typeof store>) =>
      append(payload[0], [await store(...payload)]),
    /** A payload `{"id":ID}` for each id, all in one segment. */
    landEach: async (stream: string, ids: string[]) =>
      append(
        stream,
        await Promise.all(ids.map((id) => store(stream, id, [JSON.stringify({ id })])))
      ),
    resend: async (stream: string) => {
      const ids = (await letters(stream)).map(({ id }) => id);
      const answer = await gateway.json('POST', `/deliveries/${stream}/out/dead-letters/resend`, {
        ids,
      });
      expect(answer.status).toBe(202);
    },
  };
}

export const idsUpTo = (count: number, prefix = 'n') =>
  Array.from({ length: count }, (_, index) => prefix + String(index).padStart(4, '0'));
