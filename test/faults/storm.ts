import { setTimeout } from 'node:timers/promises';
import pMap from 'p-map';
import type { Fault, SeenRequest } from '../support/proxy.ts';
import { diceOf, type Submission } from './plan.ts';
import { report } from './report.ts';
import type { Rig } from './rig.ts';
import { SCHEMAS } from './schemas.ts';
import { askForCompactions, catchUp, isLong, runSchedule } from './settle.ts';

/** Each fault, and how many of 1,000 requests to the lake meet it. */
const LAKE_FAULTS: [Fault, number][] = [
  ['lose-reply', 30],
  ['reset', 15],
  ['cut-body', 15],
  [{ status: 500, code: 'InternalError' }, 15],
  [{ status: 503, code: 'ServerBusy' }, 15],
  ['hang', 4],
];
const WHEEL = LAKE_FAULTS.flatMap(([fault, share]) => Array<Fault>(share).fill(fault));
/** The first tries to land these webhooks fail, which sends them through the spool. */
const SPOOLED = /^raw\/github\/push\/s(0000\d[0-4]|\d+00)\.json$/;

/** Stalls and back-offs make a large backlog take hours under faults, so most of it waits for calm. */
const CATCH_UP_MS = { short: 8000, long: 60_000 };

/** A few are findings, and leave the rest of a long run worth checking. */
const MAX_UNANSWERED = 20;

const within = (low: number, value: number, high: number) =>
  Math.ceil(Math.min(Math.max(low, value), high));

/** A long run spaces out what costs the same at any traffic: schedules and restarts. */
function paceOf(count: number) {
  const senders = within(12, count / 100, 48);
  return {
    senders,
    scheduleMs: within(3000, count * 2, 60_000),
    killEvery: within(Math.min(300, count / 3), count / 40, count),
    /** Retries hide a single fault from the producer. An outage, of so many requests, does not. */
    outage: { every: within(600, count, 20_000), from: 150, length: 8 * senders },
  };
}

/** Before the faults, since a repeat of the last request could rightly start a second run. */
async function prepare({ producer: { ask } }: Rig) {
  await ask('PUT', '/registry/config', '{"compatibility":"NONE"}', [200]);
  for (const [subject, schemaType, schema] of SCHEMAS) {
    const request = JSON.stringify({ schemaType, schema });
    await ask('POST', `/registry/subjects/${subject}/versions`, request, [200]);
  }
  await ask('POST', '/pulls/rows/runs', '{}', [202]);
}

type Note = (fault: string) => void;

const CONTESTED: [string, RegExp][] = [
  ['race for a commit', /^system\/journal\/.*\/segments\//],
  ['race for a segment', /^raw\/.*\/events\//],
  ['race for a step', /^system\/.*\/(cursor|state)\.json$/],
];

/** Notes when both gateways write a blob on the same condition, which only one of them can meet. */
function raceWatcher(note: Note) {
  const writers = new Map<string, string | undefined>();
  return ({ method, path, headers }: SeenRequest) => {
    const race = method === 'PUT' && CONTESTED.find(([, pattern]) => pattern.test(path))?.[0];
    if (!race) return;
    const write = `${path} ${headers['if-match'] ?? headers['if-none-match']}`;
    if (writers.has(write) && writers.get(write) !== headers['user-agent']) note(race);
    writers.set(write, headers['user-agent']);
  };
}

function injectFaults({ proxy, fronts }: Rig, seed: number, count: number, note: Note) {
  const { outage } = paceOf(count);
  const [lakeRoll, sinkRoll] = [diceOf(seed + 1), diceOf(seed + 2)];
  let requests = 0;
  const refusals = new Map<string, number>();
  const watch = raceWatcher(note);
  proxy.fault = (request) => {
    const { path } = request;
    watch(request);
    const into = (requests++ % outage.every) - outage.from;
    if (SPOOLED.test(path)) refusals.set(path, (refusals.get(path) ?? 0) + 1);
    const isOut = (into >= 0 && into < outage.length) || (refusals.get(path) ?? Infinity) <= 8;
    const fault = isOut ? { status: 503, code: 'Outage' } : WHEEL[lakeRoll()];
    note(typeof fault === 'object' ? fault.code : (fault ?? 'none'));
    return fault;
  };
  for (const front of fronts) {
    front.fault = () => {
      const roll = sinkRoll();
      note(roll < 60 ? 'sink' : 'sink, none');
      if (roll >= 60) return undefined;
      return roll < 30 ? 'lose-reply' : { status: 500 };
    };
  }
}

interface Options {
  seed: number;
  /** Once this aborts, the rest of the plan is left unsent. */
  signal: AbortSignal;
}

/** Sends the plan while all fails now and then, and gives the count of each fault, and what got no verdict. */
export async function storm(rig: Rig, plan: Submission[], { seed, signal }: Options) {
  const { proxy, fronts, instances, producer } = rig;
  const pace = paceOf(plan.length);
  const injected: Record<string, number> = {};
  const note = (name: string) => {
    injected[name] = (injected[name] ?? 0) + 1;
  };
  // With one gateway up, the other has no stale view of the registry.
  await instances[1].restart();
  await prepare(rig);
  await instances[0].restart(seed);
  injectFaults(rig, seed, plan.length, note);

  const over = new AbortController();
  const schedule = (async () => {
    for (let round = 0; !over.signal.aborted; round++) {
      await runSchedule(rig, { isNextDay: round % 4 === 3 });
      if (round % 4 === 1) await askForCompactions(rig);
      await setTimeout(pace.scheduleMs, undefined, over).catch(() => undefined);
    }
  })();
  /** Of three kills, two take one gateway and leave its storage. The other wipes both. */
  const kill = async (count: number) => {
    const isWiping = count % 3 === 1;
    note(isWiping ? 'all storage wiped' : 'kill');
    // Until the next kill, the two gateways then differ in their settings.
    if (count % 9 === 0) {
      note('shards changed');
      await rig.deploy();
    }
    if (isWiping) await Promise.all(instances.map(({ wipe }) => wipe()));
    const killed = isWiping ? instances : [instances[count % 3 === 0 ? 1 : 0]];
    await Promise.all(killed.map(({ restart }) => restart(seed)));
  };
  let restarts = Promise.resolve();
  const unanswered: string[] = [];
  const send = async (submission: Submission, n: number) => {
    if (signal.aborted) return;
    if (n % 5000 === 0) report(`sending: ${n} sent`);
    if (n % pace.killEvery === pace.killEvery >> 1) {
      restarts = restarts.then(() => kill(Math.floor(n / pace.killEvery)));
      await restarts;
    }
    await producer.submit(submission).catch((thrown) => {
      report(`no verdict for ${submission.id}: ${thrown}`);
      if (unanswered.push(`producer: ${thrown} for ${submission.id}`) > MAX_UNANSWERED)
        throw thrown;
    });
  };
  try {
    await pMap(plan, send, { concurrency: pace.senders });
    over.abort();
    report('catching up under faults');
    await askForCompactions(rig);
    await catchUp(rig, plan, AbortSignal.timeout(CATCH_UP_MS[isLong(plan) ? 'long' : 'short']));
  } finally {
    over.abort();
    await restarts;
    await Promise.all(instances.map(({ kill }) => kill()));
    await schedule;
  }
  for (const part of [proxy, ...fronts]) part.fault = () => undefined;
  for (const line of instances.flatMap(({ logs }) => logs())) {
    if (line.startsWith('injected: ')) note(line.slice('injected: '.length));
  }
  return { injected, unanswered };
}
