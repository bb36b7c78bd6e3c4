import { gzipSync } from 'node:zlib';
import { CloudEvent, emitterFor, httpTransport, Mode } from 'cloudevents';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { bearer } from '../support/keys.ts';
import { blobsUnder, eventsOf, linesIn, post } from './support.ts';

const BASE = { specversion: '1.0', source: '/shop', type: 'order.paid' };
const BATCH = { 'content-type': 'application/cloudevents-batch+json' };
const headers = bearer(ADMIN_KEY);

let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway({
    config: {
      streams: {
        'own/*': { events: { id: '/other' } },
        'routed/*': { events: { typeFrom: '/type' } },
      },
    },
  });
});
afterAll(() => gateway.stop());

/** The SDK has no batch mode for sending, so a batch is an array of its events. */
async function send(mode: Mode, stream: string, events: CloudEvent[]) {
  const path = `/events/${stream}`;
  if (mode === Mode.BATCH)
    return [(await post(gateway, path, events, { ...headers, ...BATCH })).body];
  const emit = emitterFor(httpTransport(gateway.url + path), { mode });
  const answers = [];
  for (const event of events) answers.push(JSON.parse((await emit(event, { headers })).body));
  return answers;
}

const total = (answers, member: string) => answers.reduce((sum, each) => sum + each[member], 0);

function binary(stream: string, attributes: object, body: string | Uint8Array = '', more = {}) {
  const named = Object.entries({ ...BASE, id: '1', ...attributes }).map(([name, value]) => [
    `ce-${name}`,
    value,
  ]);
  return post(gateway, `/events/${stream}`, Buffer.from(body), {
    ...headers,
    ...Object.fromEntries(named),
    ...more,
  });
}

test('an event is stored as the same envelope in each mode', async () => {
  const events = [
    { data: { b: [1.5, null], a: 'é😀' }, subject: 'a 50% "off"', partitionkey: 'p' },
    { data: { a: 1 }, datacontenttype: 'application/vnd.shop+json', dataschema: 'urn:a' },
    { data: '<a b="é"/>\n', datacontenttype: 'application/xml' },
    { data: '{"a":1}', datacontenttype: 'text/plain; charset=utf-8' },
    { data: 'plain words' },
    { data: new Uint8Array(gzipSync('x')), datacontenttype: 'application/gzip' },
    { data: new Uint8Array([255, 0, 1]) },
  ].map((each, index) => new CloudEvent({ ...BASE, id: String(index), ...each }));
  for (const mode of [Mode.STRUCTURED, Mode.BINARY, Mode.BATCH]) {
    expect(total(await send(mode, `same/${mode}`, events), 'created')).toBe(events.length);
    expect(await eventsOf(gateway, `same/${mode}`)).toEqual(JSON.parse(JSON.stringify(events)));
  }
});

test('source and id are the identity, across modes and whatever the stream sets', async () => {
  const event = new CloudEvent({ ...BASE, id: 'a', data: { n: 1 }, count: 5, sampled: true });
  expect(await send(Mode.BINARY, 'own/a', [event])).toMatchObject([{ created: 1 }]);
  const traced = event.cloneWith({ traceparent: 'another-hop', subject: null });
  expect(await send(Mode.STRUCTURED, 'own/a', [event, traced])).toMatchObject([
    { duplicates: 1 },
    { duplicates: 1 },
  ]);
  const others = [{ source: '/other' }, { data: { n: 2 } }, { source: '/sho', id: 'pa' }];
  expect(
    await send(
      Mode.BATCH,
      'own/a',
      others.map((each) => event.cloneWith(each))
    )
  ).toMatchObject([{ created: 2, rejected: [{ line: 2, code: 'id_conflict' }] }]);
});

test('a stream can route by the type attribute', async () => {
  await binary('routed/any', {});
  expect(await eventsOf(gateway, 'routed/order.paid')).toEqual([{ ...BASE, id: '1' }]);
});

test('headers are decoded, and data keeps its digits and its bytes', async () => {
  const attributes = { subject: 'Euro %E2%82%ac%F0%9F%98%80%2525', note: '"a \\"b\\""' };
  const json = { 'content-type': 'application/json', 'content-encoding': 'gzip' };
  await binary('decoded/a', attributes, gzipSync('{"n": 12345678901234567891}'), json);
  const latin1 = { 'content-type': 'text/plain; charset=iso-8859-1' };
  await binary('decoded/a', { id: '2' }, Buffer.from([0xe9]), latin1);
  const [first, second] = await linesIn(gateway, 'decoded/a');
  expect(first).toContain('"data":{"n":12345678901234567891}');
  expect(JSON.parse(first)).toMatchObject({ subject: 'Euro €😀%25', note: 'a "b"' });
  expect(JSON.parse(second)).toMatchObject({ data_base64: '6Q==' });
});

test.each([
  ['overlong', { subject: '%C0%A0' }, '"kept"', 'invalid_cloudevent'],
  ['latin1', { id: 'café' }, '"kept"', 'invalid_cloudevent'],
  ['data', { data: 'x' }, '"kept"', 'invalid_cloudevent'],
  ['cut', {}, '{"kept":', 'invalid_json'],
  ['beside', {}, '"kept","subject":"x"', 'invalid_json'],
])('a bad binary message (%s) is refused and kept', async (type, attributes, data, code) => {
  const { status, body } = await binary(`bad/${type}`, attributes, data, {
    'content-type': 'application/json',
  });
  expect([status, body.code]).toEqual([400, code]);
  const kept = await blobsUnder(gateway, `quarantine/bad/${type}/`);
  expect(kept).toMatchObject([{ path: body.quarantine, text: expect.stringContaining(data) }]);
  expect(kept[0].text).toContain('"source":"/shop"');
  const replayed = await gateway.json('POST', '/quarantine/replay', { paths: [body.quarantine] });
  expect(replayed.body.items).toMatchObject([{ status: 'refused', code }]);
});

test('an event without a required attribute is rejected alone, and a batch may be empty', async () => {
  const whole = { ...BASE, id: '1' };
  const lacking = Object.keys(whole).map((name) => ({ ...whole, id: name, [name]: undefined }));
  const batch = async (events) =>
    (await post(gateway, '/events/lacks/a', events, { ...headers, ...BATCH })).body;
  expect(await batch([...lacking, whole])).toMatchObject({ created: 1, rejectedCount: 4 });
  expect(await batch([])).toMatchObject({ created: 0, rejectedCount: 0 });
});
