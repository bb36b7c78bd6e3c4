import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { avroToJsonSchema } from '../../../src/contracts/avro/json-schema.ts';
import { violations } from '../../contracts/validation/support.ts';
import { claimsOf } from '../../support/claims.ts';
import { anyLong, avroCase, avscType, seeded } from './arbitraries.ts';
import { avroSchema, canonical, exactJson, land, record, refusal } from './support.ts';

const logical = (type: string, logicalType: string, more = {}) => ({ type, logicalType, ...more });
const fixed = (size: number, logicalType: string, more = {}) =>
  logical('fixed', logicalType, { name: 'F', size, ...more });
const landValue = (schema: unknown, value: unknown) =>
  land(avroSchema(schema), avscType(schema).toBuffer(value));
const inRecord = (type: unknown) => avroSchema(record('R', { v: type }));

describe("Kafka Connect's and Debezium's types", () => {
  const named = (type: string, name: string, more = {}) => ({
    type,
    'connect.name': name,
    ...more,
  });
  const connect = (type: string, name: string, more = {}) =>
    named(type, `org.apache.kafka.connect.data.${name}`, more);
  const debezium = (type: string, name: string) => named(type, `io.debezium.time.${name}`);
  const decimal = (scale: unknown) =>
    connect('bytes', 'Decimal', { 'connect.parameters': { scale } });
  const variable = record('io.debezium.data.VariableScaleDecimal', {
    scale: 'int',
    value: 'bytes',
  });
  const tenOClock = Date.parse('2026-03-14T10:00:00Z');

  test.each([
    [connect('int', 'Date'), 20_526, '"2026-03-14"'],
    [connect('int', 'Time'), 1500, '"00:00:01.500"'],
    [connect('long', 'Timestamp'), tenOClock, '"2026-03-14T10:00:00Z"'],
    [decimal('2'), Buffer.of(0xfe, 0x4d), '-4.35'],
    [decimal('-2'), Buffer.of(7), '700'],
    [decimal('two'), Buffer.of(7), '"Bw=="'],
    [debezium('int', 'Date'), -1, '"1969-12-31"'],
    [debezium('int', 'Time'), 1, '"00:00:00.001"'],
    [debezium('long', 'MicroTime'), 1, '"00:00:00.000001"'],
    [debezium('long', 'MicroTime'), 9e10, '90000000000'],
    [debezium('long', 'NanoTime'), 1, '"00:00:00.000000001"'],
    [debezium('long', 'Timestamp'), tenOClock, '"2026-03-14T10:00:00Z"'],
    [debezium('long', 'MicroTimestamp'), 1000 * tenOClock + 1, '"2026-03-14T10:00:00.000001Z"'],
    [debezium('long', 'NanoTimestamp'), 1, '"1970-01-01T00:00:00.000000001Z"'],
    [debezium('long', 'Date'), 5, '5'],
    [variable, { scale: 1, value: Buffer.of(25) }, '2.5'],
    [['null', variable], null, 'null'],
  ])('%j of %j lands as %s, which its contract allows', async (type, value, landed) => {
    const schema = record('R', { v: type });
    const json = await landValue(schema, { v: value });
    expect(json).toBe(canonical(`{"v":${landed}}`));
    expect(await violations(avroToJsonSchema(avroSchema(schema)), json)).toEqual([]);
  });
});

describe('values', () => {
  test('any value of any schema lands as its natural JSON', () =>
    fc.assert(
      fc.asyncProperty(avroCase, async ({ schema, bytes, landed }) => {
        expect(await land(avroSchema(schema), bytes)).toBe(canonical(exactJson(landed)));
      }),
      seeded(600)
    ));

  test('a float lands as the shortest decimal that reads back', () =>
    fc.assert(
      fc.asyncProperty(
        fc.oneof(
          fc.float({ noNaN: true, noDefaultInfinity: true }),
          fc.integer().map((it) => Math.fround(it / 997))
        ),
        async (value) => {
          const landed = Number(await landValue('float', value));
          expect(Math.fround(landed) === value).toBe(true);
          const digits = landed.toExponential().replace(/e.*|\D/g, '').length;
          if (digits > 1)
            expect(Math.fround(Number(value.toPrecision(digits - 1)))).not.toBe(value);
        }
      ),
      seeded(2000)
    ));

  test('a double lands with the digits that JavaScript gives it', async () => {
    const everyday = fc
      .tuple(fc.double({ min: 1, max: 10, noNaN: true }), fc.integer({ min: -7, max: 17 }))
      .chain(([base, exponent]) => fc.integer().map((it) => base * it * 10 ** (exponent - 9)));
    const edges = Array.from({ length: 80 }, (_, at) => [2 ** (at - 20), Number(`1e${at - 20}`)])
      .flat()
      .flatMap((it) => [it, it * (1 - 2 ** -53), it * (1 + 2 ** -52)]);
    const values = [...fc.sample(everyday, seeded(20_000)), ...edges];
    const landed = await landValue({ type: 'array', items: 'double' }, values);
    expect(landed).toBe(canonical(JSON.stringify(values)));
  });

  test('a decimal of any size lands exactly', () =>
    fc.assert(
      fc.asyncProperty(anyLong, fc.nat(40), fc.nat(20), async (long, shift, scale) => {
        const units = long << BigInt(shift);
        const hex = BigInt.asUintN(128, units).toString(16).padStart(32, '0');
        const schema = avroSchema(fixed(16, 'decimal', { precision: 38, scale }));
        expect(await land(schema, hex)).toBe(canonical(`${units}e-${scale}`));
      }),
      seeded(500)
    ));

  test('a timestamp lands as the moment that Date gives', () =>
    fc.assert(
      fc.asyncProperty(
        fc.date({ min: new Date('0001-01-01'), max: new Date('9999-12-31'), noInvalidDate: true }),
        async (date) => {
          const text = `"${date.toISOString().replace('.000', '')}"\n`;
          for (const [unit, factor] of [
            ['millis', 1n],
            ['micros', 1000n],
          ] as const) {
            const bytes = avscType('long').toBuffer(BigInt(date.getTime()) * factor);
            expect(await land(avroSchema(logical('long', `timestamp-${unit}`)), bytes)).toBe(text);
          }
        }
      ),
      seeded(500)
    ));

  test.each([
    [logical('int', 'date'), 20_151n, '"2025-03-04"'],
    [logical('int', 'date'), 2n ** 31n - 1n, '2147483647'],
    [logical('int', 'time-millis'), 3_723_004n, '"01:02:03.004"'],
    [logical('long', 'time-micros'), 86_399_999_999n, '"23:59:59.999999"'],
    [logical('long', 'time-micros'), 86_400_000_000n, '86400000000'],
    [logical('long', 'timestamp-micros'), -1n, '"1969-12-31T23:59:59.999999Z"'],
    [logical('long', 'timestamp-nanos'), 1741064767000000001n, '"2025-03-04T05:06:07.000000001Z"'],
    [logical('long', 'timestamp-millis'), 2n ** 63n - 1n, '9223372036854775807'],
    [logical('long', 'local-timestamp-millis'), 1741064767120n, '"2025-03-04T05:06:07.120"'],
    [logical('long', 'date'), 5n, '5'],
    [logical('long', 'unheard-of'), 5n, '5'],
  ])('%j of %d', async (schema, value, json) => {
    expect(await land(avroSchema(schema), avscType('long').toBuffer(value))).toBe(`${json}\n`);
  });

  test.each([
    [logical('bytes', 'decimal', { precision: 5, scale: 2 }), '04 fe4d', '-4.35'],
    [logical('bytes', 'decimal', { precision: 1, scale: 2 }), '04 fe4d', '"/k0="'],
    [logical('bytes', 'big-decimal'), '08 04 01b3 03', '43500'],
    [
      fixed(16, 'uuid'),
      '0123456789abcdef0123456789abcdef',
      '"01234567-89ab-cdef-0123-456789abcdef"',
    ],
    [
      fixed(12, 'duration'),
      '01000000 02000000 ffffffff',
      '{"months":1,"days":2,"milliseconds":4294967295}',
    ],
    [{ type: 'array', items: 'int' }, '03 04 0204 02 06 00', '[1,2,3]'],
    ['float', '02008049', '1048576.2'],
  ])('%j of %s', async (type, hex, json) => {
    expect(await land(inRecord(type), hex)).toBe(canonical(`{"v":${json}}`));
  });

  test('a union names its branch only where the value would not tell it', async () => {
    const events = [
      record('a.Created', { id: 'int' }),
      record('a.Deleted', { id: 'int' }),
      record('Moved', { to: 'int' }),
    ];
    const schema = avroSchema([...events, 'string', 'bytes']);
    expect(await land(schema, '00 02')).toBe(canonical('{"a.Created":{"id":1}}'));
    expect(await land(schema, '02 02')).toBe(canonical('{"a.Deleted":{"id":1}}'));
    expect(await land(schema, '04 02')).toBe(canonical('{"to":1}'));
    expect(await land(schema, '06 08 59513d3d')).toBe('"YQ=="\n');
    expect(await land(schema, '08 02 61')).toBe(canonical('{"bytes":"YQ=="}'));
  });

  test('types come from references', async () => {
    const references = [{ name: 'a.Id', text: JSON.stringify(record('a.Id', { n: 'int' })) }];
    const schema = avroSchema(record('a.Order', { id: 'Id' }), references);
    expect(await land(schema, '02')).toBe(canonical('{"id":{"n":1}}'));
  });

  test('a value far larger than its bytes lands, and its memory is claimed first', async () => {
    const schema = avroSchema({ type: 'array', items: 'null' });
    const landed = await land(schema, 'c09a0c 00');
    const claims = await claimsOf(() => land(schema, 'c09a0c 00'));
    expect(JSON.parse(landed)).toEqual(Array(100_000).fill(null));
    expect(Math.max(...claims)).toBeGreaterThan(2 * landed.length);
  });

  test('a long string with escapes crosses from one buffer size to the next', async () => {
    const text = '\x01é"'.repeat(40_000) + '\x02'.repeat(300_000);
    expect(JSON.parse(await landValue('string', text))).toBe(text);
    expect(JSON.parse(await landValue('string', '\0'.repeat(43_685)))).toHaveLength(43_685);
  });
});

describe('refusals', () => {
  const list = record('L', { next: ['null', 'L'] });
  test.each([
    ['NaN', 'double', '000000000000f87f', 'non_finite_number', 5],
    ['Infinity', 'float', '0000807f', 'non_finite_number', 5],
    ['bad UTF-8', 'string', '0a 616263c328', 'invalid_utf8', 6],
    ['a surrogate in UTF-8', 'string', '06 eda0bd', 'invalid_utf8', 6],
    ['trailing bytes', 'int', '02 00', 'invalid_avro', 6],
    ['a cut string', 'string', '0a 61', 'invalid_avro', 6],
    ['a cut integer', 'long', '80', 'invalid_avro', 5],
    ['a negative length', 'string', '01', 'invalid_avro', 5],
    ['a huge length', 'bytes', 'feffffffffffffffff01', 'invalid_avro', 15],
    ['a wide int', 'int', '8080808010', 'invalid_avro', 5],
    ['a wide long', 'long', 'ffffffffffffffffff02', 'invalid_avro', 5],
    ['a boolean of 2', 'boolean', '02', 'invalid_avro', 5],
    ['a missing branch', ['null', 'int'], '04', 'invalid_avro', 5],
    ['a wrong block size', { type: 'array', items: 'int' }, '01 04 02 00', 'invalid_avro', 7],
    ['deep nesting', list, `${'02'.repeat(300)}00`, 'too_deep', 260],
    ['a record that holds itself', record('S', { s: 'S' }), '', 'too_deep', 5],
    [
      'a repeated key',
      { type: 'map', values: 'null' },
      '04 0261 0261 00',
      'duplicate_key',
      undefined,
    ],
    [
      'endless nulls',
      { type: 'array', items: 'null' },
      'feffffffffffffff7f 00',
      'payload_too_large',
      undefined,
    ],
  ])('%s', async (_, type, hex, code, offset) => {
    const error = await refusal(land(inRecord(type), hex));
    expect([error.code, error.details?.offset, error.line]).toEqual([code, offset, undefined]);
  });

  test('empty records that double at each level', async () => {
    let type: unknown = record('R0', {});
    for (let level = 1; level < 60; level++)
      type = record(`R${level}`, { a: type, b: `R${level - 1}` });
    const limits = { maxBytes: 2 ** 20 };
    expect((await refusal(land(avroSchema(type), '', { limits }))).code).toBe('payload_too_large');
  });
});
