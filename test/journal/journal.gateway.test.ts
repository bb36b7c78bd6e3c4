import { expect, it, vi } from 'vitest';
import { parseStream } from '../../src/lake/stream.ts';
import { Journal } from '../../src/stream/journal.ts';
import { journalledStreams } from '../../src/stream/segments.ts';
import { startGateway } from '../support/gateway.ts';
import { eventsIn } from '../support/journal.ts';
import { freshLake, lakeAt, pathsIn } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';

const stream = parseStream('shop/orders');
const event = (n: number) => ({ kind: 'batch.done', subject: `${n}`, time: '', data: {} }) as const;
const range = (from: number, to: number) => Array.from({ length: to - from }, (_, n) => from + n);
const inMinutes = (minutes: number) => new Date(Date.now() + minutes * 60_000);

it('holds each event once when writers race with overlapping events', async () => {
  const { lake } = await freshLake();
  const since = new Date();
  const counts = await Promise.all(
    range(0, 10).map((n) =>
      new Journal(lake, () => new Date()).append(
        stream,
        range(n * 200, n * 200 + 1200).map(event),
        since
      )
    )
  );
  const subjects = (await eventsIn(lake, stream)).map((each) => Number(each.subject));
  expect(subjects.sort((a, b) => a - b)).toEqual(range(0, 3000));
  expect(counts.reduce((sum, count) => sum + count)).toBe(3000);
});

it('finds a repeat far back through summaries, and a new event by recent segments alone', async ({
  onTestFinished,
}) => {
  const { lake, sasUrl } = await freshLake();
  let minute = 0;
  const clock = () => new Date(Date.UTC(2027, 0, 1, 0, minute));
  const first = clock();
  const writer = new Journal(lake, clock);
  for (; minute < 390; minute++) await writer.append(stream, [event(minute)], clock());
  const summaries = await pathsIn(lake, `system/journal/${stream}/summaries/`);
  expect(summaries).toHaveLength(3);
  await lake.remove(summaries[0]);
  const other = new Journal(lake, clock);
  expect(await other.append(stream, [event(0), event(200), event(-1)], first)).toBe(1);

  const proxy = await startProxy(sasUrl);
  onTestFinished(proxy.stop);
  const cold = () => new Journal(lakeAt(proxy.sasUrl), clock);
  expect(await cold().append(stream, [event(0), event(127), event(128)], first)).toBe(0);
  expect(proxy.requests.splice(0).length).toBeLessThan(140);
  expect(await cold().append(stream, [event(-2)], clock())).toBe(1);
  expect(proxy.requests.length).toBeLessThan(7);
});

it('gets landed payloads from the queue, and adds none again in the sweep', async ({
  onTestFinished,
}) => {
  const gateway = await startGateway({ queues: true });
  onTestFinished(gateway.stop);
  await Promise.all(range(0, 30).map((n) => gateway.ingest(stream, `${n % 20}`, '1')));
  await vi.waitFor(
    async () => expect(await eventsIn(gateway.lake, stream)).toHaveLength(20),
    30_000
  );
  await gateway.tick();
  expect(await eventsIn(gateway.lake, stream)).toHaveLength(20);
});

it('learns from a retry of a payload whose first request failed after the write', async ({
  onTestFinished,
}) => {
  const { lake, sasUrl } = await freshLake();
  const proxy = await startProxy(sasUrl);
  const gateway = await startGateway({ queues: true, env: { LAKE_SAS_URL: proxy.sasUrl } });
  onTestFinished(() => gateway.stop().finally(proxy.stop));
  proxy.fault = ({ path }) => (path.startsWith('raw/') ? 'lose-reply' : undefined);
  expect((await gateway.ingest(stream, 'a', '1')).status).toBe(503);
  proxy.fault = () => undefined;
  expect((await gateway.ingest(stream, 'a', '1')).body.status).toBe('already_exists');
  await vi.waitFor(
    async () => expect(await eventsIn(lake, stream)).toMatchObject([{ id: 'a' }]),
    30_000
  );
});

it('gets from the sweep what no message told', async ({ onTestFinished }) => {
  const gateway = await startGateway();
  onTestFinished(gateway.stop);
  const { body } = await gateway.ingest(stream, 'order:1', '1');
  await gateway.tick();
  await gateway.ingest(stream, 'late', '1');
  await gateway.ingest('other/type', 'a', '1');
  await gateway.tick(inMinutes(6));
  expect(await eventsIn(gateway.lake, stream)).toMatchObject([
    { kind: 'payload.landed', id: 'order:1', path: body.path, digest: body.digest },
    { id: 'late' },
  ]);
  const streams = [];
  for await (const each of journalledStreams(gateway.lake)) streams.push(each);
  expect(streams).toEqual(['other/type', stream]);
});

it('gets from Event Grid a payload whose hint was never sent', async ({ onTestFinished }) => {
  const gateway = await startGateway({ queues: true, env: { LAKE_EVENT_SECRET: 'grid' } });
  onTestFinished(gateway.stop);
  const path = `raw/${stream}/a.json`;
  const metadata = { id: 'a', digest: 'sha256:0', received: new Date().toISOString() };
  await gateway.lake.create(path, Buffer.from('1'), { contentType: 'text/plain', metadata });
  const created = {
    eventType: 'Microsoft.Storage.BlobCreated',
    subject: `/blobServices/default/containers/lake/blobs/${path}`,
    data: { api: 'PutBlob' },
  };
  const { status } = await fetch(`${gateway.url}/uploads/events?secret=grid`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify([created, created]),
  });
  expect(status).toBe(200);
  await vi.waitFor(
    async () => expect(await eventsIn(gateway.lake, stream)).toMatchObject([{ path }]),
    30_000
  );
});
