// Files in workerd, whose decompressors are not Node's.

import { createHash } from 'node:crypto';
import { brotliCompressSync, deflateSync } from 'node:zlib';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { hasProgram, zstd } from '../formats/archives.ts';
import { ended } from '../support/batches.ts';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { textIn } from '../support/lake.ts';
import { MemoryMeter } from '../support/memory.ts';
import { registerSchema } from '../support/registry.ts';

const meter = new MemoryMeter();
let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway({ meter });
});
afterAll(() => gateway.stop());

async function batchOf(type: string, body: Uint8Array, suffix = 'bin') {
  const answer = await gateway.fetch(`/files/shop/${type}/orders.${suffix}`, {
    method: 'PUT',
    body,
  });
  return ended(gateway.lake, ((await answer.json()) as { batch: string }).batch);
}

const rows = (count: number) =>
  Buffer.concat(
    Array.from({ length: count }, (_, n) =>
      Buffer.from(`{"id":${n},"text":"${`${n * 7919} `.repeat(200).slice(0, 1000)}"}\n`)
    )
  );

describe.skipIf(!hasProgram('zstd'))('zstd', () => {
  test('one frame that is larger than an isolate is read in bounded memory', async () => {
    const content = rows(130_000);
    const batch = await batchOf('large', zstd(content, '--long=23'));
    const hash = createHash('sha256');
    for (const path of batch.outputs) hash.update((await gateway.lake.read(path))?.bytes ?? '');
    expect(hash.digest('hex')).toBe(createHash('sha256').update(content).digest('hex'));
    expect(batch).toMatchObject({ state: 'done', format: 2 });
    expect((await meter.peak()).totalMb).toBeLessThan(100);
  }, 300_000);

  const small = rows(400);

  test('every frame is read, and a skippable one is passed over', async () => {
    const skippable = Buffer.from('502a4d1803000000616263', 'hex');
    const frames = [
      skippable,
      zstd(small.subarray(0, 2 ** 17)),
      zstd(''),
      skippable,
      zstd(small.subarray(2 ** 17)),
    ];
    const { outputs } = await batchOf('frames', Buffer.concat(frames));
    expect((await textIn(gateway.lake, outputs[0])) === small.toString()).toBe(true);
  });

  test.each([2 ** 17, 2 ** 17 - 1, 2 ** 18 - 2])(
    'frames of %d bytes may end with a chunk',
    async (size) => {
      const row = Buffer.from(`{"a":"${'x'.repeat(size - 9)}"}\n`);
      const { rows } = await batchOf(`size-${size}`, Buffer.concat([zstd(row), zstd(row)]));
      expect(rows).toEqual({ read: 2, accepted: 2, rejected: 0 });
    }
  );

  test('a frame for each row leaves no decoders behind', async () => {
    const { rows } = await batchOf('many', Buffer.concat(Array(5000).fill(zstd('{"a":1}\n'))));
    expect(rows.accepted).toBe(5000);
    expect((await meter.peak()).totalMb).toBeLessThan(100);
  });

  test.each<[string, (packed: Buffer) => Buffer, string?]>([
    ['cut-in-checksum', (packed) => packed.subarray(0, -1)],
    ['cut-in-block', (packed) => packed.subarray(0, -200)],
    ['cut-in-second-frame', (packed) => Buffer.concat([packed, packed.subarray(0, 3)])],
    ['wrong-checksum', (packed) => Buffer.concat([packed.subarray(0, -4), Buffer.alloc(4)])],
    ['other-bytes', (packed) => Buffer.concat([packed, Buffer.from('{"id":1}\n')])],
    ['wide-window', () => zstd(small, '--long=26'), 'unsupported_compression'],
  ])('%s fails and publishes nothing', async (type, change, code = 'invalid_compression') => {
    expect(await batchOf(type, change(zstd(small)))).toMatchObject({
      outputs: [],
      error: { code },
    });
  });
});

test.each([
  ['br', brotliCompressSync],
  ['deflate', deflateSync],
  ...(hasProgram('zstd') ? [['zst', zstd] as const] : []),
])('a damaged .%s file does not spoil the next', async (suffix, pack) => {
  const packed = pack(rows(9));
  const garbled = Buffer.concat([packed.subarray(0, 9), Buffer.alloc(packed.length, 0xff)]);
  for (const body of [garbled, packed.subarray(0, -1)]) {
    expect((await batchOf(suffix, body, suffix)).error?.code).toBe('invalid_compression');
  }
  expect((await batchOf(suffix, packed, suffix)).rows.accepted).toBe(9);
});

test("a Confluent message in a file names only its stream's schemas, and must follow its own", async () => {
  const { id } = await registerSchema(gateway, 'shop.own-key', { required: ['id'] });
  const message = (json: string) => Buffer.concat([Buffer.of(0, 0, 0, 0, id), Buffer.from(json)]);
  expect((await batchOf('own', message('{"id":1}'))).rows.accepted).toBe(1);
  expect((await batchOf('own', message('{}'))).error?.code).toBe('contract_violation');
  expect((await batchOf('other', message('{"id":1}'))).error?.code).toBe('forbidden');
});
