import { expect, test } from 'vitest';
import { storeOf } from '../../src/consumers/sinks/records/access.ts';
import { removeRows } from '../../src/consumers/sinks/records/transactions.ts';
import { parseStream } from '../../src/lake/stream.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { ended } from '../support/batches.ts';
import type { TestSink } from '../support/sinks.ts';
import type { Seen } from '../support/sinks-front.ts';
import { idsUpTo, type Rig } from './rig.ts';

const day = (number: number) => `2026-01-0${number}T00:00:00.000Z`;

/** The part of the contract that only sinks of records have. */
export function recordContract(
  current: () => { rig: Rig; sink: TestSink; isWrite(seen: Seen): boolean }
) {
  const read = async (stream: string, key: string) => {
    const answer = await current().rig.fetch(`/records/${stream}/${encodeURIComponent(key)}`);
    const text = await answer.text();
    return answer.ok ? text.slice(text.indexOf(',"record":') + 10, -1) : answer.status;
  };
  const keysIn = async (stream: string, limit: number) => {
    const keys: string[] = [];
    for (let cursor = ''; cursor !== null; ) {
      const query = new URLSearchParams({ limit: String(limit), ...(cursor && { cursor }) });
      const { body } = await current().rig.json('GET', `/records/${stream}?${query}`);
      expect(body.items.length).toBeLessThanOrEqual(limit);
      keys.push(...body.items.map(({ key }) => key));
      cursor = body.cursor;
    }
    return keys.sort();
  };

  test('a record comes back exactly, and the copy for queries rounds nothing', async () => {
    const { rig, sink } = current();
    const json = `{"Timestamp":1,"__proto__":2,"a b":[null],"big":9007199254740993,"etag":"x","huge":1e400,"id":"a","lg_key":"b","none":null,"price":4.35,"tiny":0.1234567890123456789}`;
    await rig.land('shop/exact', 'p', [json]);
    await rig.drain('shop/exact');
    expect(await read('shop/exact', 'a')).toBe(json);
    expect(await read('shop/exact', 'b')).toBe(404);
    const { record } = (await sink.held()).find(({ stream }) => stream === 'shop/exact');
    expect(record).toMatchObject({ price: 4.35, huge: '1e400', tiny: '0.1234567890123456789' });
    expect(String(record.big)).toBe('9007199254740993');
  });

  test('any text is a key, and streams do not share keys', async () => {
    const { rig } = current();
    const keys = [
      'a/b',
      'a\\b',
      'a#b',
      'a?b',
      "o'brien",
      'A',
      'a',
      'a ',
      'a~2Fb',
      '100%',
      '\t',
      '🚀',
      'k'.repeat(1000),
    ];
    await rig.land(
      'shop/keys',
      'p',
      keys.map((id) => JSON.stringify({ id }))
    );
    await rig.drain('shop/keys');
    for (const id of keys) expect(await read('shop/keys', id)).toBe(JSON.stringify({ id }));
    expect(await keysIn('shop/keys', 2)).toEqual([...keys].sort());
    expect(await keysIn('shop/empty', 2)).toEqual([]);
  });

  test('long records are kept whole, and what cannot be kept is a dead letter', async () => {
    const { rig } = current();
    const long = (id: string) => `{"id":"${id}","text":"x${'🚀'.repeat(200_000)}"}`;
    const tooLong = `{"id":"huge","text":"${'x'.repeat(2_000_000)}"}`;
    await rig.land('shop/long', 'p', [
      '{"id":"a"}',
      tooLong,
      '{"id":null}',
      long('b'),
      long('c'),
      long('d'),
    ]);
    await rig.drain('shop/long');
    expect(await keysIn('shop/long', 100)).toEqual(['a', 'b', 'c', 'd']);
    expect((await read('shop/long', 'b')) === long('b')).toBe(true);
    expect(
      (await rig.letters('shop/long')).map(({ example, reason }) => `${example} ${reason}`).sort()
    ).toEqual([
      'raw/shop/long/p.ndjson#1 The record is larger than the sink can hold.',
      'raw/shop/long/p.ndjson#2 The record has no value for its key.',
    ]);
  });

  test('an older record overwrites no newer one, late or from a dead letter', async () => {
    const { rig, sink } = current();
    sink.front.fault = () => ({ status: 500 });
    await rig.land('shop/order', 'dead', ['{"id":"a","v":2}', '{"id":"b","v":2}'], day(2));
    await rig.drain('shop/order');
    sink.front.fault = () => undefined;
    await rig.land('shop/order', 'new', ['{"id":"a","v":0}', '{"id":"a","v":3}'], day(3));
    await rig.drain('shop/order');
    await rig.land('shop/order', 'replayed', ['{"id":"a","v":1}', '{"id":"b","v":1}'], day(1));
    await rig.drain('shop/order');
    await rig.resend('shop/order');
    await rig.drain('shop/order');
    expect([await read('shop/order', 'a'), await read('shop/order', 'b')]).toEqual([
      '{"id":"a","v":3}',
      '{"id":"b","v":2}',
    ]);
  });

  test.each(['create', 'replace'])('nor when the newer one slips in before a %s', async (write) => {
    const { rig, sink, isWrite } = current();
    const stream = `shop/${write}`;
    if (write === 'replace') await rig.land(stream, 'first', ['{"id":"a","v":1}'], day(1));
    await rig.drain(stream);
    await rig.land(stream, 'older', ['{"id":"a","v":2}', '{"id":"b"}'], day(2));
    sink.front.fault = async (seen) => {
      if (!isWrite(seen) || !seen.body.includes('"a"')) return undefined;
      sink.front.fault = () => undefined;
      const body = seen.body.replaceAll(day(2), day(3)).replaceAll('v\\":2', 'v\\":3');
      const headers = {
        'content-type': seen.headers['content-type'],
        ...Object.fromEntries(
          Object.entries(seen.headers).filter(([name]) => /^(x-ms-|accept$|dataservice)/.test(name))
        ),
      };
      expect((await fetch(sink.front.url + seen.url, { method: 'POST', headers, body })).ok).toBe(
        true
      );
    };
    await rig.drain(stream);
    expect([await read(stream, 'a'), await read(stream, 'b')]).toEqual([
      '{"id":"a","v":3}',
      '{"id":"b"}',
    ]);
    expect(await rig.letters(stream)).toEqual([]);
  });

  test('newestBy goes before the time received', async () => {
    const { rig } = current();
    const newest = [
      '{"at":"2026-01-01T00:00:00.0000002Z","id":"t"}',
      '{"at":9007199254740993,"id":"n"}',
    ];
    await rig.land('shop/ranked', 'early', newest, day(1));
    await rig.drain('shop/ranked');
    const older = [
      '{"at":"2026-01-01 02:00:00.0000001+02:00","id":"t"}',
      '{"at":9007199254740992,"id":"n"}',
      '{"at":"soon","id":"t"}',
    ];
    await rig.land('shop/ranked', 'late', older, day(2));
    await rig.drain('shop/ranked');
    expect([await read('shop/ranked', 't'), await read('shop/ranked', 'n')]).toEqual(newest);
    expect(await rig.letters('shop/ranked')).toMatchObject([
      { count: 1, example: 'raw/shop/ranked/late.ndjson#2' },
    ]);
  });

  const sendFile = async (stream: string, lines: string[]) => {
    const { rig } = current();
    const body = `id,at\n${lines.join('\n')}\n`;
    const answer = await rig.fetch(`/files/${stream}/2026-01-01.csv`, { method: 'PUT', body });
    await ended(rig.lake, (await answer.json()).batch);
    await rig.drain(stream);
  };

  test('a batch goes in batches, and a corrected one removes the rows that it dropped', async () => {
    const { rig, sink, isWrite } = current();
    await sendFile(
      'shop/batch',
      idsUpTo(1100).map((id) => `${id},old`)
    );
    expect(sink.front.requests.filter(isWrite).length).toBeLessThanOrEqual(32);
    expect(await keysIn('shop/batch', 1000)).toEqual(idsUpTo(1100));
    await rig.land('shop/batch', 'later', ['{"at":"later","id":"n0007"}']);
    await rig.drain('shop/batch');

    sink.front.requests.length = 0;
    await sendFile('shop/batch', ['n0000,new', 'n1099,new']);
    expect(sink.front.requests.filter(isWrite).length).toBeLessThanOrEqual(34);
    expect(await keysIn('shop/batch', 1000)).toEqual(['n0000', 'n0007', 'n1099']);
    expect(await read('shop/batch', 'n1099')).toContain('new');
  });

  test('a correction wins over its batch whatever newestBy says, also with no key', async () => {
    const { rig } = current();
    await sendFile('shop/ranked-file', ['a,9', 'b,9']);
    await sendFile('shop/ranked-file', ['a,1']);
    expect(await keysIn('shop/ranked-file', 10)).toEqual(['a']);
    expect(await read('shop/ranked-file', 'a')).toBe('{"at":"1","id":"a"}');
    expect(await rig.letters('shop/ranked-file')).toEqual([]);

    await sendFile('keyless/file', ['a,9', 'b,9']);
    await sendFile('keyless/file', ['a,1']);
    expect(await keysIn('keyless/file', 10)).toHaveLength(1);
  });

  test('a removal that fails is sent again from its dead letter', async () => {
    const { rig, sink } = current();
    await sendFile('shop/removal', ['a,1', 'b,1']);
    sink.front.fault = ({ body }) => (/\bdelete\b/i.test(body) ? { status: 500 } : undefined);
    await sendFile('shop/removal', ['a,2']);
    expect(await keysIn('shop/removal', 10)).toEqual(['a', 'b']);
    sink.front.fault = () => undefined;
    await rig.resend('shop/removal');
    await rig.drain('shop/removal');
    expect(await keysIn('shop/removal', 10)).toEqual(['a']);
  });

  test('without a key, each record has a row of its own', async () => {
    const { rig } = current();
    await rig.land('keyless/a', 'p', ['1', '1']);
    await rig.drain('keyless/a');
    expect(await keysIn('keyless/a', 10)).toEqual([
      'raw/keyless/a/p.ndjson#0',
      'raw/keyless/a/p.ndjson#1',
    ]);
  });

  test('erasure deletes a key, unless its row came from another blob', async () => {
    const { rig, sink } = current();
    await rig.landEach('shop/erased', ['a', 'b']);
    await rig.drain('shop/erased');
    const config = configSchema.parse({
      sinks: { out: sink.settings },
      streams: { '*': { deliver: ['out'] } },
    });
    const secret = (name: string) => sink.env[name];
    const store = await storeOf({ config, secret }, parseStream('shop/erased'));
    const [a, b] = [await store.get('a'), await store.get('b')];
    const rows = [a, { ...b, path: a.path }, { ...b, received: day(1) }, { ...a, key: 'none' }];
    for (const row of [...rows, a]) await removeRows(store, [row]);
    expect(await keysIn('shop/erased', 10)).toEqual(['b']);
  });
}
