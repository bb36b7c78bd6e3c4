import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalizeRecord } from '../../../src/canonical/index.ts';
import { declaredBy } from '../../../src/consumers/tables/columns/contract.ts';
import { fromDelta, toDelta } from '../../../src/consumers/tables/columns/delta-schema.ts';
import { evolve } from '../../../src/consumers/tables/columns/evolve.ts';
import { fuzzing } from '../../support/fuzzing.ts';

const key = fc.constantFrom('a', 'A', 'b', '1');
const { value, contract } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(null, 1, 1.5, 1e-30, true, 'x', '2026-03-14T10:00:00Z'),
    fc.array(tie('value'), { maxLength: 2 }),
    fc.dictionary(key, tie('value'), { maxKeys: 2 })
  ),
  contract: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(
      {},
      ...['integer', 'number', 'string', 'object', 'array'].map((type) => ({ type }))
    ),
    fc.record({ type: fc.constant('array'), items: tie('contract') }, { requiredKeys: ['items'] }),
    fc.record({ type: fc.constant('object'), additionalProperties: tie('contract') }),
    fc.record(
      {
        type: fc.constant('object'),
        properties: fc.dictionary(key, tie('contract'), { maxKeys: 2 }),
      },
      { requiredKeys: ['properties'] }
    )
  ),
}));

const row = fc.dictionary(key, value, { maxKeys: 2 });
const rowsOf = (records: object[]) =>
  records.map((each) => ({
    json: Buffer.from(
      Buffer.from(canonicalizeRecord(Buffer.from(JSON.stringify(each))))
        .toString()
        .trimEnd()
    ),
  }));

test('whatever the records and the contract, a schema settles and older rows need no more', () => {
  const commits = fc.array(fc.array(row, { minLength: 1, maxLength: 2 }), { maxLength: 4 });
  const properties = fc.dictionary(key, contract, { maxKeys: 2 });
  fc.assert(
    fc.property(commits, properties, fc.boolean(), (all, properties, isFlat) => {
      const hints = { declared: declaredBy({ type: 'object', properties }), isFlat };
      let schema = evolve({ fields: [] }, [], hints).schema;
      const landed: object[] = [];
      for (const records of all) {
        landed.push(...records);
        const next = evolve(schema, rowsOf(records), hints);
        // A rewrite takes in the older rows.
        schema = next.needsRewrite
          ? evolve(next.schema, rowsOf(landed), hints).schema
          : next.schema;
        schema = fromDelta(toDelta(schema));
        expect(evolve(schema, [], hints).schema).toEqual(schema);
        expect(evolve(schema, rowsOf(landed), hints).schema).toEqual(schema);
      }
    }),
    fuzzing(500)
  );
});
