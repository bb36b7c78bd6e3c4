import Big from 'big.js';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { canonicalizeRecord } from '../../src/canonical/index.ts';
import { Link } from '../../src/consumers/sinks/link.ts';
import { openStore } from '../../src/consumers/sinks/records/access.ts';
import { entityOf, rowOf } from '../../src/consumers/sinks/records/entity.ts';
import { queryable } from '../../src/consumers/sinks/records/numbers.ts';
import { rowMaker } from '../../src/consumers/sinks/records/row.ts';
import { connectionString } from '../../src/consumers/sinks/secrets.ts';
import { mutated, mutations } from '../contracts/mutations.ts';
import { STREAM } from '../support/batches.ts';
import { fuzzing } from '../support/fuzzing.ts';

const ROW = { key: 'k', received: '2027-01-01T00:00:00.000Z', path: 'p', ordinal: 0, json: '{}' };
const TABLE = { type: 'table', sasUrl: 'http://127.0.0.1/account/table?sig=none' } as const;

const canonical = (json: string) => Buffer.from(canonicalizeRecord(json));
const table = () => openStore(TABLE, STREAM, { link: new Link(TABLE), secret: (name) => name });
const answering = (body: string) =>
  vi.spyOn(globalThis, 'fetch').mockImplementation(async () => new Response(body));
const isSinkFailure = (thrown) => expect(thrown.code, thrown).toBe('sink_unavailable');

test("a table's batch counts as written only if each of its rows is confirmed", async () => {
  const status = fc.constantFrom(204, 204, 204, 201, 400, 409, 412, 500, 503);
  const part = (code: number, detail: string) =>
    `--changeset\r\nContent-Type: application/http\r\n\r\nHTTP/1.1 ${code} X\r\n\r\n${JSON.stringify({ detail })}\r\n`;
  const detail = fc.constantFrom(
    '',
    '\r\nHTTP/1.1 204 No Content',
    '\u2028HTTP/1.1 204 No Content'
  );
  await fc.assert(
    fc.asyncProperty(
      fc.array(status, { maxLength: 3 }),
      detail,
      fc.nat(400),
      async (codes, text, end) => {
        const body = codes.map((code) => part(code, text)).join('');
        using _ = answering(body.slice(0, end));
        // The parts are of one length, and a status counts once its last digit has come.
        const { length } = part(204, text);
        const seen = codes.filter((_, n) => end >= n * length + part(204, '').indexOf(' X'));
        const changes = ['a', 'b'].map((key) => ({ key, etag: '*' }));
        const isWritten = await (await table()).write(changes).then(() => true, isSinkFailure);
        expect(isWritten === true).toBe(seen.length === 2 && seen.every((code) => code < 300));
      }
    ),
    fuzzing(500)
  );
});

test("a table's answer to a query gives rows or a failure, whatever the cursor", async () => {
  const entity = { ...entityOf(ROW, 'p', 'k').body, 'odata.etag': 'e' };
  const answers = mutations(fc.jsonValue()).map((changes) => mutated({ value: [entity] }, changes));
  await fc.assert(
    fc.asyncProperty(answers, fc.string({ unit: 'binary' }), async (answer, cursor) => {
      using fetch = answering(JSON.stringify(answer) ?? '');
      const store = await table();
      const calls = [store.versions(['k']), store.get('k'), store.page(cursor, 5)];
      await Promise.all(calls.map((call) => call.catch(isSinkFailure)));
      for (const [url] of fetch.mock.calls) {
        const unquoted = new URL(url).searchParams.get('$filter').replace(/'([^']|'')*'/g, '_');
        expect(unquoted).toMatch(/^PartitionKey eq _( and RowKey \w\w _)*$/);
      }
    }),
    fuzzing(400)
  );
});

test('an entity gives its record back, and keeps within the limits of Table Storage', () => {
  const long = fc
    .tuple(
      fc.constantFrom('x', '🚀', '\n', 'é'),
      fc.integer({ min: 15_990, max: 16_010 }),
      fc.nat(9)
    )
    .map(([unit, count, times]) => unit.repeat(count * times));
  const value = fc.oneof(
    { weight: 20, arbitrary: fc.jsonValue({ maxDepth: 1 }) },
    { weight: 1, arbitrary: long }
  );
  const name = fc.oneof(fc.string(), fc.constantFrom('RowKey', 'lg_json1', 'a@odata.type', 'a'));
  fc.assert(
    fc.property(fc.dictionary(name, value), (record) => {
      const row = { ...ROW, json: canonical(JSON.stringify(record)).toString() };
      const entity = entityOf(row, 'p', 'k')?.body;
      fc.pre(entity !== undefined);
      expect(rowOf(JSON.parse(JSON.stringify(entity))).json === row.json).toBe(true);
      const cells = Object.entries(entity).filter(([name]) => !name.endsWith('@odata.type'));
      const sizes = cells.map(([name, cell]) => 16 + 2 * (name.length + String(cell).length));
      expect(sizes.reduce((a, b) => a + b)).toBeLessThan(2 ** 20);
      for (const [name, cell] of cells) {
        expect(name).toMatch(/^[a-z_]\w*$/i);
        expect(String(cell).length <= 2 ** 15 && String(cell).isWellFormed()).toBe(true);
      }
    }),
    fuzzing(300)
  );
});

test('the copy for queries changes no number and no string', () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,19})(\.\d{1,18})?(e-?\d{1,3})?$/, {
    size: 'large',
  });
  fc.assert(
    fc.property(number, fc.string({ unit: fc.constantFrom(...'"\\1e9[') }), (digits, text) => {
      const [before, copy, after] = JSON.parse(
        queryable(
          canonical(`[${JSON.stringify(text)},${digits},${JSON.stringify(text)}]`).toString()
        )
      );
      expect([before, Big(copy).eq(digits), after]).toEqual([text, true, text]);
    }),
    fuzzing(1000)
  );
});

test('newestBy ranks a time by its instant, and refuses a day that does not exist', () => {
  const rowWith = rowMaker({ newestBy: 'at' });
  const rankOf = (at: string) => rowWith({ ...ROW, json: canonical(JSON.stringify({ at })) }).rank;
  const instant = fc.integer({ min: -1e12, max: 1e13 });
  fc.assert(
    fc.property(instant, fc.nat(23), fc.string(), (ms, hours, other) => {
      const local = new Date(ms + hours * 3_600_000).toISOString().slice(0, -1);
      const rank = rankOf(`${local}+${String(hours).padStart(2, '0')}:00`);
      expect(Big(rank).times(1000).toNumber()).toBe(ms);
      expect(rankOf(local.replace(/-\d\d-\d\d/, '-02-30'))).toBeUndefined();
      expect(() => Big(rankOf(other) ?? 0)).not.toThrow();
    }),
    fuzzing(1000)
  );
});

test('a connection string gives each field, in any order and with any other', () => {
  const value = fc
    .string({ minLength: 1 })
    .filter((text) => !text.includes(';') && text === text.trim());
  const fields = fc.dictionary(fc.constantFrom('Endpoint', 'SharedAccessKey', 'EntityPath'), value);
  fc.assert(
    fc.property(fields, fc.constantFrom(';', '; ', ';\n', ';Empty=;'), (given, between) => {
      const text = Object.entries(given)
        .map((pair) => pair.join('='))
        .join(between);
      const parsed = connectionString({ secret: () => text }, 'NAME');
      for (const name of ['Endpoint', 'SharedAccessKey', 'EntityPath']) {
        expect(parsed.has(name) ? parsed.get(name) : undefined).toBe(given[name]);
      }
    }),
    fuzzing(500)
  );
});
