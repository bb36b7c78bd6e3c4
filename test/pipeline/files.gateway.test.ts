// What only workerd can read: Node 20 has no zstd.

import { createHash } from 'node:crypto';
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

async function batchOf(type: string, body: Uint8Array) {
  const answer = await gateway.fetch(`/files/shop/${type}/orders`, { method: 'PUT', body });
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
    const content = rows(Number(process.env.ZSTD_ROWS ?? 130_000));
    const batch = await batchOf('large', zstd(content, '--long=23'));
    const hash = createHash('sha256');
    for (const path of batch.outputs) hash.update((await gateway.lake.read(path))?.bytes ?? '');
    expect(hash.digest('hex')).toBe(createHash('sha256').update(content).digest('hex'));
    expect(batch).toMatchObject({ state: 'done', format: 2 });
    const { totalMb } = await meter.peak();
    expect(totalMb).toBeLessThan(100);
    if (process.env.ZSTD_ROWS) console.log({ bytes: content.length, totalMb, steps: batch.step });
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

test("a Confluent message in a file names only its stream's schemas, and must follow its own", async () => {
  const { id } = await registerSchema(gateway, 'shop.own-key', { required: ['id'] });
  const message = (json: string) => Buffer.concat([Buffer.of(0, 0, 0, 0, id), Buffer.from(json)]);
  expect((await batchOf('own', message('{"id":1}'))).rows.accepted).toBe(1);
  expect((await batchOf('own', message('{}'))).error?.code).toBe('contract_violation');
  expect((await batchOf('other', message('{"id":1}'))).error?.code).toBe('forbidden');
});
