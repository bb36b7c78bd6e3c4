import { setTimeout } from 'node:timers/promises';
import type { Measured } from '../support/server.ts';
import type { Bodies } from './bodies.ts';

const TRIES = 100;
const RETRY_PAUSE_MS = 50;
const IDLE_MS = 200;

export interface Sent {
  events: number;
  /** Requests that got 429, a 5xx or no answer, and were sent again. */
  retries: number;
  readonly began: number;
  /** When each request was acknowledged, in order. */
  readonly times: number[];
  readonly latencies: number[];
}

export interface Target {
  readonly server: Measured;
  readonly path: string;
}

const nothingSent = (): Sent => ({
  events: 0,
  retries: 0,
  began: performance.now(),
  times: [],
  latencies: [],
});

async function sendOne({ server, path }: Target, bodies: Bodies, sent: Sent, due: number) {
  const body = bodies.next();
  const headers = { 'x-request-id': crypto.randomUUID() };
  sent.events += bodies.eventsEach;
  for (let tries = 1; ; tries++, sent.retries++) {
    const status = await server.post(path, body, headers).catch(() => 503);
    if (status <= 201) break;
    if ((status < 500 && status !== 429) || tries === TRIES) {
      throw new Error(`${path} answered ${status}.`);
    }
    await setTimeout(RETRY_PAUSE_MS);
  }
  const now = performance.now();
  sent.times.push(now);
  sent.latencies.push(now - due);
}

export interface Flood {
  readonly connections: number;
  readonly seconds?: number;
  readonly events?: number;
}

/** Each connection sends its next request when the last is answered, until either limit is met. */
export async function flood(
  target: Target,
  bodies: Bodies,
  { connections, seconds = Infinity, events = Infinity }: Flood
): Promise<Sent> {
  const sent = nothingSent();
  const connection = async (): Promise<void> => {
    while (sent.events < events && performance.now() < sent.began + 1000 * seconds) {
      await sendOne(target, bodies, sent, performance.now());
    }
  };
  await Promise.all(Array.from({ length: connections }, connection));
  return sent;
}

/** Keeps to the rate whatever the answers, and times each request from when it was due. */
export async function paced(
  target: Target,
  bodies: Bodies,
  { eventsASecond, seconds }: { eventsASecond: number; seconds: number }
): Promise<Sent> {
  const sent = nothingSent();
  const everyMs = (1000 * bodies.eventsEach) / eventsASecond;
  const requests: Promise<void>[] = [];
  for (let due = sent.began; due < sent.began + 1000 * seconds; due += everyMs) {
    if (due > performance.now()) await setTimeout(due - performance.now());
    const request = sendOne(target, bodies, sent, Math.min(due, performance.now()));
    // A failure is thrown below.
    request.catch(() => undefined);
    requests.push(request);
  }
  await Promise.all(requests);
  return sent;
}

/** Its CPU time once it rests, so that work which it has put off counts too. */
export async function cpuMsAtRest(server: Measured): Promise<number> {
  for (;;) {
    const before = server.cpuMs();
    await setTimeout(IDLE_MS);
    if (server.cpuMs() - before < IDLE_MS / 50) return server.cpuMs();
  }
}

export const eventsASecond = ({ events, began, times }: Sent, end = times.at(-1)): number =>
  (1000 * events) / ((end as number) - began);

export const percentile = (values: readonly number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.ceil(share * values.length) - 1] ?? Number.NaN;
