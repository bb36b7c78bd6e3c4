import { describe, expect, test } from 'vitest';
import { canonicalize } from '../../../src/canonical/index.ts';
import { formats } from '../../../src/contracts/validation/runtime/formats.ts';
import {
  MAX_TEXT_BYTES,
  MAX_TOKEN_BYTES,
} from '../../../src/contracts/validation/runtime/windowed.ts';
import { bytesOf, compile, engineOf, isValid, schemaOf, violations } from './support.ts';

const range = (length: number) => Array.from({ length }, (_, index) => index);
const check = async (schema: unknown, value: unknown) =>
  (await compile(schema)).checkDocument(canonicalize(JSON.stringify(value)));

describe('work is bounded', () => {
  test('references that double at each level', async () => {
    const twice = (level: number) => Array(2).fill({ $ref: `#/$defs/${level + 1}` });
    const levels = range(60).map((level) => ({ [level % 2 ? 'anyOf' : 'allOf']: twice(level) }));
    const schema = { $ref: '#/$defs/0', $defs: { ...[...levels, { type: 'integer' }] } };
    expect([await isValid(schema, 1), await isValid(schema, [1.5])]).toEqual([true, false]);
  });

  test('a recursive union whose branches all descend', async () => {
    const branch = (name: string) => ({
      allOf: [{ properties: { next: { $ref: '#' } } }, { required: [name] }],
      unevaluatedProperties: { type: 'integer' },
    });
    const schema = { oneOf: ['a', 'b', 'c'].map(branch) };
    const nest = (leaf: object) => range(250).reduce((next) => ({ c: 1, next }), leaf);
    expect(await isValid(schema, nest({ a: 1 }))).toBe(true);
    expect(await isValid(schema, nest({}))).toBe(false);
  });

  test('uniqueItems on many objects', async () => {
    const items = range(100_000).map((id) => ({ id }));
    expect(await check({ uniqueItems: true }, items)).toEqual([]);
    expect(await check({ uniqueItems: true }, [...items, { id: 7 }])).toMatchObject([
      { message: 'must have no equal items, but 7 and 100000 are' },
    ]);
  });

  test('every format, on long and awkward texts', () => {
    for (const unit of ['a', '1', '/', '//a:', 'a.', '%41', '{a}', '~0', '[', ':', 'a@']) {
      for (const start of ['', 'http://', '2025-01-01T00:00:00.']) {
        const text = `${start}${unit.repeat(300_000)}\\~`;
        for (const [name, accepts] of formats) expect(accepts(text), name).toBe(false);
      }
    }
  });

  test('but not so tightly that a large schema refuses small records', async () => {
    const optional = range(1000).map((n) => [`field${n}`, { type: 'string', maxLength: 9 }]);
    const properties = { ...Object.fromEntries(optional), c: { enum: range(20_000) } };
    const validator = await compile({ properties });
    expect(await validator.checkRecords(bytesOf('{"c":1}\n'.repeat(40_000)))).toEqual([]);
  });

  test('what remains too costly is refused, and is no verdict', async () => {
    const validator = await compile({ items: { anyOf: range(300).map((n) => ({ maximum: n })) } });
    const costly = JSON.stringify(Array(40_000).fill(299));
    await expect(validator.checkDocument(bytesOf(costly))).rejects.toMatchObject({
      code: 'validation_too_costly',
    });
    expect(await validator.checkRecords(bytesOf(`[1]\n${costly}\n[299]\n`))).toMatchObject([
      { index: 1, violations: [{ keyword: 'effort' }] },
    ]);
  });
});

describe('large documents', () => {
  test('get the same pointers and exact numbers', async () => {
    const schema = {
      required: ['list', 'map', 'absent'],
      properties: {
        list: { items: { properties: { n: { maximum: 99_998 } } }, maxItems: 5 },
        map: { additionalProperties: { type: 'integer' }, minProperties: 50_001 },
      },
    };
    const list = range(100_000).map((n) => ({ n, text: 'a "b" ]' }));
    const map = JSON.stringify({ ...range(50_000) }).replace(':777,', ':777.00000000000000000001,');
    const json = canonicalize(`{"list":${JSON.stringify(list)},"map":${map}}`);
    const found = await (await compile(schema)).checkDocument(json);
    expect(found.map(({ pointer, keyword }) => `${pointer} ${keyword}`)).toEqual([
      ' required',
      '/list maxItems',
      '/list/99999/n maximum',
      '/map minProperties',
      '/map/777 type',
    ]);
  });

  test('keep the inexact numbers of every window apart', async () => {
    const items = range(60_000).map((n) => `[${2n ** 60n + BigInt(n)}]`);
    const validator = await compile(
      `{"uniqueItems":true,"items":{"items":{"not":{"const":${2n ** 60n + 59_999n}}}}}`
    );
    const found = await validator.checkDocument(canonicalize(`[${items},${items[3]}]`));
    expect(found.map(({ pointer, message }) => pointer || message)).toEqual([
      'must have no equal items, but 3 and 60000 are',
      '/59999/0',
    ]);
  });

  test('keep the inexact numbers of a window that is read again after long strings', async () => {
    const digits = `${'1'.repeat(70_000)},`;
    const schema = `{"allOf":[{"properties":{"a":{"minimum":0},"b":{"pattern":"1"},"c":{"pattern":"1"}}},
      {"properties":{"a":{"maximum":9007199254740992}}}]}`;
    const json = `{"a":9007199254740993,"b":"${digits}","c":"${digits}","d":"${digits.repeat(2)}"}`;
    expect(await violations(schema, json)).toMatchObject([{ pointer: '/a', keyword: 'maximum' }]);
  });

  test('find equal items that are large themselves, and among millions', async () => {
    const large = range(30_000);
    const pairIn = async (items: unknown[]) =>
      (await violations({ uniqueItems: true }, items))[0]?.message.replace(/.*but /, '');
    expect(await pairIn([large, [...large, 1], 2, large])).toBe('0 and 3 are');
    expect(await pairIn(range(1_100_000))).toBeUndefined();
    for (const again of [10, 11, 12, 13]) {
      expect(await pairIn([...range(1_100_000), again])).toBe(`${again} and 1100000 are`);
    }
  });

  test('are compared with a constant that is as large', async () => {
    const value = { list: range(60_000), name: 'a' };
    const validator = await compile({ enum: [[], value] });
    const others = [{ ...value, z: 1 }, { list: value.list }, { ...value, list: range(60_001) }];
    const found = [value, ...others].map((each) =>
      validator.checkDocument(bytesOf(JSON.stringify(each)))
    );
    expect((await Promise.all(found)).map(({ length }) => length)).toEqual([0, 1, 1, 1]);
  });

  const TOO_LARGE = { code: 'too_large_to_validate' };
  /** With its quotes, it takes so many bytes. */
  const text = (size: number) => `€\n${'a'.repeat(size - 7)}`;

  test('have the length of any string checked', async () => {
    const json = bytesOf(JSON.stringify([text(MAX_TEXT_BYTES + 10)]));
    const characters = MAX_TEXT_BYTES + 5;
    const keywordsFor = (items: object) =>
      engineOf(schemaOf({ items }))
        .document(json)
        .map(({ keyword }) => keyword);
    expect(keywordsFor({ type: 'string', minLength: characters, maxLength: characters })).toEqual(
      []
    );
    expect(keywordsFor({ maxLength: characters - 1 })).toEqual(['maxLength']);
    expect(keywordsFor({ minLength: characters + 1 })).toEqual(['minLength']);
    expect(keywordsFor({ enum: ['a'] })).toEqual(['enum']);
  });

  test.each([{ pattern: 'a$' }, { not: { format: 'uri' } }])(
    'have a string of up to 6 MiB read by %j',
    async (items) => {
      expect(await violations({ items }, [text(MAX_TEXT_BYTES)])).toEqual([]);
      const longer = [text(MAX_TEXT_BYTES + 1)];
      await expect(violations({ items }, longer)).rejects.toMatchObject(TOO_LARGE);
    }
  );

  test.each([
    ['name', (size: number) => `{"${'n'.repeat(size - 2)}":1}`],
    ['number', (size: number) => `0.${'1'.repeat(size - 2)}`],
  ])('past 6 MiB have a limit on each %s', async (_, token) => {
    const found = (size: number, rest: number) =>
      violations({ maxItems: 1 }, `[${token(size)},"${'a'.repeat(rest)}"]`);
    expect(await found(MAX_TOKEN_BYTES, MAX_TEXT_BYTES)).toHaveLength(1);
    expect(await found(2 ** 20, 2 ** 20)).toHaveLength(1);
    await expect(found(MAX_TOKEN_BYTES + 1, MAX_TEXT_BYTES)).rejects.toMatchObject(TOO_LARGE);
  });
});

describe('records', () => {
  test('keep their index across windows and long records', async () => {
    const lines = range(60_000).map((n) => `{"n":${n % 20_000 ? n : '"é"'}}`);
    lines[30_000] = `{"n":null,"pad":"${'x'.repeat(400_000)}"}`;
    lines[30_001] = `"é${'x'.repeat(MAX_TEXT_BYTES)}"`;
    lines[59_999] = '{"n":1.00000000000000000001}';
    const validator = await compile({ properties: { n: { type: 'integer' } }, pattern: 'x' });
    const failed = await validator.checkRecords(bytesOf(`${lines.join('\n')}\n`));
    expect(failed.map(({ index }) => index)).toEqual([0, 20_000, 30_000, 30_001, 40_000, 59_999]);
    expect(failed[3]?.violations[0]?.keyword).toBe('size');
  });

  test('that fail alike share their violations', async () => {
    const validator = await compile({ required: ['a', 'b'] });
    const failed = await validator.checkRecords(bytesOf('{}\n'.repeat(200_000)));
    expect(failed).toHaveLength(200_000);
    expect(new Set(failed.map((record) => record.violations)).size).toBe(2);
  });
});
