import fc from 'fast-check';
import { compress, uncompress } from 'snappyjs';
import { expect, test } from 'vitest';
import { decodeAvroContainer } from '../../../src/formats/avro/container.ts';
import { inflateSnappy } from '../../../src/formats/avro/snappy.ts';
import { NO_ROOM } from '../../../src/formats/binary/writer.ts';
import { mutated, mutations } from '../../contracts/mutations.ts';
import { fuzzing } from '../../support/fuzzing.ts';
import { avroCase, avscType, edits } from './arbitraries.ts';
import { fileOf } from './containers.ts';
import { avroSchema, land, mutate, refusal, survives, textOf } from './support.ts';

const limits = { maxBytes: 2 ** 16 };

test('a cut value is refused, and a damaged one lands only if avsc reads it too', () =>
  fc.assert(
    fc.asyncProperty(avroCase, edits, async ({ schema, bytes }, changes) => {
      const damaged = mutate(bytes, changes);
      const landed = await survives(land(avroSchema(schema), damaged, { limits }));
      if (landed) avscType(schema).fromBuffer(damaged);
      if (bytes.length === 0) return;
      const cut = bytes.subarray(0, (changes[0]?.[0] ?? 0) % bytes.length);
      expect((await refusal(land(avroSchema(schema), cut))).code).toBe('invalid_avro');
    }),
    fuzzing(600)
  ));

test('no damage to a schema crashes its parser or the decoder', () => {
  const part = fc.constantFrom(
    ...[
      'T',
      'Tx',
      '.T',
      'record',
      'enum',
      'fixed',
      'array',
      'map',
      'int',
      'long',
      'bytes',
      '"\ud800',
    ],
    ...['decimal', 'big-decimal', 'uuid', 'duration', 'date', 'timestamp-nanos', '__proto__', ''],
    ...[null, true, -1, 0, 12, 16, 1.5, 2 ** 53 - 1, [], {}, ['null', 'T'], { type: 'T' }],
    { type: 'bytes', logicalType: 'decimal', precision: 1e9, scale: 1e9 },
    { type: 'bytes', logicalType: 'big-decimal' },
    { type: 'long', logicalType: 'time-micros' }
  );
  const key = fc.constantFrom(
    ...'type name namespace aliases fields items values symbols size logicalType scale'.split(' ')
  );
  return fc.assert(
    fc.asyncProperty(avroCase, mutations(part, key), async ({ schema, bytes }, changes) => {
      await survives(land(avroSchema(mutated(schema, changes) ?? null), bytes, { limits }));
    }),
    fuzzing(1000)
  );
});

test('no damage to a container crashes its reader, and an excerpt holds the same records', () => {
  const codec = fc.constantFrom('null', 'deflate', 'snappy');
  const read = (file: Uint8Array) => decodeAvroContainer(file, { limits });
  return fc.assert(
    fc.asyncProperty(avroCase, codec, edits, async ({ schema, bytes }, codec, changes) => {
      const file = mutate(fileOf(schema, Array(20).fill(bytes), codec, 8), changes);
      const decoded = await survives(read(file));
      if (!decoded?.lines.length) return;
      const again = await read(decoded.excerpt([...decoded.lines]).body);
      expect(textOf(again.value)).toBe(textOf(decoded.value));
    }),
    fuzzing(1000)
  );
});

test('Snappy agrees with snappyjs on whole data, and on damaged data that it takes', () => {
  const piece = fc.tuple(fc.uint8Array({ maxLength: 300, size: 'max' }), fc.nat(30));
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 4 }), edits, (pieces, changes) => {
      const data = Buffer.concat(pieces.flatMap(([bytes, times]) => Array(times).fill(bytes)));
      const packed = compress(data);
      expect(data.equals(inflateSnappy(packed, data.length) as Uint8Array)).toBe(true);
      const damaged = mutate(packed, changes);
      let ours: Uint8Array | undefined;
      try {
        ours = inflateSnappy(damaged, 2 ** 20);
      } catch (error) {
        if (error !== NO_ROOM && error.code !== 'invalid_compression') throw error;
      }
      if (ours) expect(uncompress(damaged).equals(ours)).toBe(true);
    }),
    fuzzing(500)
  );
});
