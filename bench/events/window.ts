// What a full window of ids costs, against an empty one.

import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MemoryMeter } from '../../test/support/memory.ts';
import { markdownTable } from '../support/measure.ts';
import type { Measured } from '../support/server.ts';
import { type Bodies, bodiesOf } from './bodies.ts';
import { cpuMsAtRest, flood } from './load.ts';
import { BATCH, warmUp } from './rates.ts';
import {
  blobsUnder,
  options,
  STREAM,
  sum,
  times,
  verify,
  whole,
  withGateway,
  withLake,
} from './rig.ts';

const IDS = 20_000_000 * options.scale;
const STEPS = 4;
const ROUNDS = 2;
const ROUND_EVENTS = 200_000 * options.scale;
const METERED_EVENTS = 20_000 * options.scale;

const bytesUnder = (folder: string): number =>
  sum(
    readdirSync(folder, { recursive: true, encoding: 'utf8' })
      .filter((file) => file.endsWith('.sqlite'))
      .map((file) => statSync(join(folder, file)).size)
  );

async function measure(sasUrl: string, durableObjectsPersist: string): Promise<string> {
  const miniflare = { durableObjectsPersist };
  const bodies = bodiesOf('300 B', BATCH);
  const sent = new Map<string, number>();
  const held = (): number => sent.get(STREAM) ?? 0;
  /** Gives the microseconds of CPU an event. */
  const send = async (server: Measured, stream: string, what: Bodies, events: number) => {
    const before = server.cpuMs();
    const connections = Math.ceil((options.connections * BATCH) / what.eventsEach);
    const done = await flood({ server, path: `/events/${stream}` }, what, { connections, events });
    sent.set(stream, (sent.get(stream) ?? 0) + done.events);
    return (1000 * ((await cpuMsAtRest(server)) - before)) / done.events;
  };

  const filling: string[][] = [];
  const [empty, full]: [number[], number[]] = [[], []];
  await withGateway(sasUrl, { miniflare }, async (server) => {
    await warmUp(server, bodies);
    const tiny = bodiesOf('tiny', 2500);
    while (filling.length < STEPS) {
      const cpu = await send(server, STREAM, tiny, IDS / STEPS);
      filling.push([whole(held()), cpu.toFixed(2), whole(server.memoryMb('VmRSS'))]);
    }
    for (let round = 0; round < ROUNDS; round++) {
      empty.push(await send(server, `web/empty-${round}`, bodies, ROUND_EVENTS));
      full.push(await send(server, STREAM, bodies, ROUND_EVENTS));
    }
  });
  const storedBytes = bytesUnder(durableObjectsPersist) / sum([...sent.values()]);

  // The meter slows a Worker, so these start anew on the same storage.
  const peakOf = (stream: string): Promise<number> => {
    const meter = new MemoryMeter();
    return withGateway(sasUrl, { miniflare, meter }, async (server) => {
      await send(server, stream, bodies, METERED_EVENTS);
      return (await meter.peak()).totalMb;
    });
  };
  const peaks = [await peakOf('web/empty'), await peakOf(STREAM)] as const;

  // Inflating them all would take as long as the run.
  for (const [stream, events] of sent) {
    const segments = await blobsUnder(sasUrl, `raw/${stream}/`);
    verify(stream, sum(segments.map(({ metadata }) => Number(metadata.events))), events);
  }
  const compared = (what: string, first: number, second: number): string[] => [
    what,
    first.toFixed(1),
    second.toFixed(1),
    times(second / first),
  ];
  return [
    markdownTable(
      [`300 B, ${BATCH} a request`, 'Empty window', `${whole(IDS)} ids`, 'Ratio'],
      [
        compared('CPU, µs an event', sum(empty) / ROUNDS, sum(full) / ROUNDS),
        compared("The isolate's peak, MB", ...peaks),
      ]
    ),
    markdownTable(['Filling with bare ids, up to', 'CPU, µs an id', 'Resident, MiB'], filling),
    `The Durable Objects' files take ${storedBytes.toFixed(1)} bytes an id.`,
  ].join('\n\n');
}

export function fullWindow(): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-objects-'));
  return withLake((sasUrl) => measure(sasUrl, folder)).finally(() =>
    rmSync(folder, { recursive: true })
  );
}
