import { expect, it, onTestFinished, vi } from 'vitest';
import { runSchedule } from '../../src/apps/worker/schedule.ts';
import { advance } from '../../src/sources/pulls/job.ts';
import { startOnRequest } from '../../src/sources/pulls/start.ts';
import { readState } from '../../src/sources/pulls/state.ts';
import { advance as drain } from '../../src/sources/webhooks/spool/drain.ts';
import { Spool } from '../../src/sources/webhooks/spool/spool.ts';
import { landingOf } from '../../src/stream/event.ts';
import { startApi } from '../support/pulls.ts';
import { deployment, range } from './deployment.ts';

/** What Workers allows without the [limits] in wrangler.toml. */
const SUBREQUESTS = 10_000;
/** A storage request's time runs while it waits for one of the six connections. */
const WAIT_MS = 500;

const STREAMS = range(300).map((n) => `source${n % 20}/type${n}`);

const everything = {
  sources: { github: { webhook: { preset: 'github', secrets: ['GITHUB'] } } },
  sinks: { hook: { type: 'webhook', url: 'http://127.0.0.1:1', secrets: ['HOOK'] } },
  pulls: Object.fromEntries(
    range(20).map((n) => [
      `pull${n}`,
      { stream: STREAMS[n], url: 'http://127.0.0.1:1', schedule: '* * * * *' },
    ])
  ),
  streams: Object.fromEntries(
    STREAMS.map((stream) => [
      stream,
      {
        key: '/id',
        deliver: ['hook'],
        due: { schedule: '06:00' },
        retention: { raw: { afterDays: 1 }, originals: { afterDays: 1 } },
      },
    ])
  ),
};

async function land({ lake }, stream: string, id: string) {
  const metadata = { id, digest: 'sha256:0', received: new Date().toISOString() };
  const path = `raw/${stream}/${id}.json`;
  await lake.create(path, Buffer.from(`{"id":"${id}"}`), { metadata });
  return { stream, event: landingOf({ path, metadata }) };
}

async function spool({ direct, bucket }, count: number) {
  for (const n of range(count)) {
    const delivery = { source: 'github', type: 'push', id: `${n}`, received: new Date() };
    await new Spool(direct, bucket).add({ ...delivery, body: Buffer.from('{}') });
  }
}

const tick = (services) => {
  // A minute in which retention runs too.
  const time = new Date(Math.ceil(Date.now() / 600_000) * 600_000);
  return runSchedule(services, time, () => {});
};

it('keeps a minute with every feature on to about one subrequest a stream with a deadline, though 300 streams have work', async () => {
  const scene = deployment(everything);
  for (const stream of STREAMS) {
    const { event } = await land(scene, stream, 'heard');
    await scene.direct.journal.append(stream, [event]);
    await land(scene, stream, 'lost');
  }
  await spool(scene, 500);
  const fetch = vi.spyOn(globalThis, 'fetch').mockRejectedValue(new Error('Not counted'));
  onTestFinished(() => fetch.mockRestore());

  const spent = await scene.invoke(tick);
  expect([scene.failures(), fetch.mock.calls]).toEqual([[], []]);
  const started = (kind) => scene.jobs.filter((each) => each === kind).length;
  expect(started('pull')).toBe(20);
  expect(started('spool')).toBe(1);
  expect(spent.subrequests).toBeLessThan(400);
  expect(spent.longestWaitMs).toBeLessThan(WAIT_MS);
  expect(spent.seconds).toBeLessThan(120);
});

it('drains 2,000 spooled webhooks in a step of under a minute, and the rest in the next', async () => {
  const scene = deployment({ sources: everything.sources });
  await spool(scene, 2200);
  const steps = [];
  const step = async (services) =>
    steps.push([await drain(services, '', () => {}), scene.bucket.objects.size]);
  const spent = await scene.invoke(step);
  await scene.invoke(step);
  expect(steps).toEqual([
    [{ done: false }, 200],
    [{ done: true }, 0],
  ]);
  expect(spent.subrequests).toBeLessThan(6100);
  expect(spent.seconds).toBeLessThan(60);
});

it('takes a step of a paced pull in so few subrequests that 200 fit one instance', async () => {
  const api = await startApi(({ url }) => [{ page: url.searchParams.get('page') }]);
  const pull = {
    stream: 'a/b',
    url: api.url,
    provider: 'p',
    paging: { type: 'page', param: 'page' },
  };
  const scene = deployment({ pulls: { one: pull }, providers: { p: { perDay: 100 } } });
  const named = { name: 'one', pull: scene.direct.config.pulls.one };
  await startOnRequest(scene.direct, named, {}, 'test');
  // The API is a real server, and its answers would lose every race against a simulated time-out.
  vi.useRealTimers();
  const spent = await scene.isolate()((services) => advance(services, 'one', () => {}));
  // Each page after the first has the one before it read again.
  const { counts } = (await readState(scene.lake, 'one')).run;
  expect(counts).toMatchObject({ requests: 9, pages: 5 });
  expect(200 * (spent.subrequests + api.seen.length)).toBeLessThan(SUBREQUESTS);
});
