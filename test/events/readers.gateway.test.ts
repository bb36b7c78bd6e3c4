import { afterAll, beforeAll, expect, test } from 'vitest';
import { holdersOf } from '../retention/support.ts';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { createKey } from '../support/keys.ts';
import { pathsIn } from '../support/lake.ts';
import { type TestSink, tableSink } from '../support/sinks.ts';
import { liveRows } from '../tables/support.ts';
import { ndjson } from './support.ts';

const PATIENCE = { timeout: 60_000, interval: 200 };
const ADA = 'ada@example.com';
const SEGMENT = 'raw/app/clicks/events/1-0-000000000001.ndjson.gz';

let gateway: Gateway;
let table: TestSink;
const cli = (args: string) =>
  lakegate([...args.split(' '), '--url', gateway.url], { env: { LAKEGATE_KEY: ADMIN_KEY } });

async function send(stream: string, events: unknown[]) {
  const headers = { 'content-type': 'application/x-ndjson' };
  const request = { method: 'POST', headers, body: ndjson(events) };
  return (await gateway.fetch(`/events/${stream}`, request)).json();
}

beforeAll(async () => {
  table = await tableSink();
  const streams = {
    'app/*': { events: { id: '/id' } },
    'app/clicks': { deliver: ['table'], key: 'user' },
    'app/brief': { retention: { raw: { afterDays: 0 } } },
  };
  const config = { sinks: { table: table.settings }, streams };
  gateway = await startGateway({ config, env: table.env });
}, 120_000);
afterAll(() => Promise.all([gateway.stop(), table.stop()]));

test('an event is fetched, delivered, put in the table and erased from all of them', async () => {
  const exact = '{"id":"a/é 100%","n":9007199254740993,"user":"1"}';
  const events = [exact, { id: 'b', user: '2', email: ADA }];
  expect(await send('app/clicks', events)).toMatchObject({ created: 2 });
  await send('app/clicks', [{ id: 'b', user: '3', email: ADA }]);

  const answer = await gateway.fetch(`/events/app/clicks/${encodeURIComponent('a/é 100%')}`);
  expect(await answer.text()).toBe(exact);
  expect(Object.fromEntries(answer.headers)).toMatchObject({
    'content-type': 'application/json',
    'lakegate-id': 'a/%C3%A9 100%25',
    'lakegate-path': SEGMENT,
    'lakegate-ordinal': '0',
    'lakegate-key': 'admin',
    'lakegate-received': expect.stringMatching(/Z$/),
  });

  await cli('compact app/clicks');
  await expect
    .poll(async () => (await gateway.json('GET', '/records/app/clicks/2')).body, PATIENCE)
    .toMatchObject({ event: 'b', path: SEGMENT, record: { email: ADA } });
  const inferred = await cli('contract infer --stream app/clicks');
  expect(Object.keys(JSON.parse(inferred.stdout).properties)).toEqual(['email', 'id', 'n', 'user']);

  expect((await cli('erase app/clicks b')).stdout).toMatch(
    /event 1 of raw.*\n.*a rejected event in quarantine.*\n.*table: 1\n.*sinks: 1\n/
  );
  expect(await send('app/clicks', events)).toMatchObject({ created: 0, duplicates: 2 });
  expect((await gateway.fetch('/events/app/clicks/b')).status).toBe(404);
  expect(await holdersOf(gateway.lake, ADA)).toEqual([]);
  expect((await table.held()).map(({ key }) => key)).toEqual(['1']);
  expect((await liveRows(gateway.lake, 'app/clicks')).map(({ id }) => id)).toEqual(['a/é 100%']);
  expect(await cli('reconcile app/clicks')).toMatchObject({ code: 0, stderr: '' });
}, 180_000);

test("reading takes the right on the stream, and reaches no other stream's segment", async () => {
  const statusOf = async (path: string, rights: string[]) => {
    const { headers } = await createKey(gateway, ['app/other'], rights);
    return (await gateway.fetch(path, { headers })).status;
  };
  await send('app/other', [{ id: 'x' }]);
  expect(await statusOf('/events/app/other/x', ['read'])).toBe(200);
  expect(await statusOf('/events/app/other/x', ['write'])).toBe(403);
  expect(await statusOf('/events/app/clicks/b', ['read'])).toBe(403);
  expect(await statusOf(`/events/app/other/b?segment=${SEGMENT}`, ['read'])).toBe(400);
  expect(await statusOf(`/events/app/other?segment=${SEGMENT}`, ['read'])).toBe(400);
});

test('retention has a shard summarize a segment, and then deletes that', async () => {
  await send('app/brief', [{ id: 'a' }]);
  await cli('compact app/brief');
  await expect
    .poll(async () => {
      await gateway.json('POST', '/retention/app/brief', {});
      await gateway.json('POST', '/retention/app/brief', { cursor: 'raw:new:1' });
      return pathsIn(gateway.lake, 'raw/app/brief/');
    }, PATIENCE)
    .toEqual([]);
  expect((await gateway.fetch('/events/app/brief/a')).status).toBe(404);
  expect(await send('app/brief', [{ id: 'a' }])).toMatchObject({ duplicates: 1 });
  expect(await cli('reconcile app/brief')).toMatchObject({ code: 0, stderr: '' });
}, 120_000);
