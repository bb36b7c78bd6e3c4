import { expect, test } from 'vitest';
import { redactionChecks } from '../../src/apps/status/background.ts';
import { startErasure } from '../../src/consumers/retention/erasure/record.ts';
import { fieldsToRedact, RedactionEdit } from '../../src/consumers/retention/erasure/redaction.ts';
import { advance } from '../../src/consumers/retention/unredacted.ts';
import { hashWith } from '../../src/pipeline/redaction/rewrite.ts';
import { Catalog } from '../../src/stream/catalog.ts';
import { fresh, holdersOf, journal, reconcile, runErasure } from '../retention/support.ts';
import { STREAM } from '../support/batches.ts';
import { compact, land } from '../tables/support.ts';

const sensitive = (fields: object, lake?, settings = {}) =>
  Object.assign(fresh({ ...settings, sensitive: { secret: 'PII', ...fields } }, lake), {
    env: { PII: 'set' },
  });

async function redact(runtime) {
  const request = { stream: STREAM, by: 'test', dryRun: false, redacts: true };
  await runErasure(runtime, (await startErasure(runtime, request)).erasure);
}

test('a field is hashed once, and a record with nothing to change is left alone', () => {
  const requested = new Date().toISOString();
  const runtime = sensitive({ hash: ['/a', '/b'], drop: ['/c/*'] });
  const edit = new RedactionEdit(runtime, { stream: STREAM, requested });
  const [a, b] = ['x', '7'].map((text) => hashWith('the value of PII', text));
  const once = edit.record(Buffer.from(`{"a":"${a}","b":7,"c":[1,2]}`));
  expect(`${Buffer.from(once)}`).toBe(`{"a":"${a}","b":"${b}","c":[]}`);
  expect(edit.record(once)).toBeUndefined();
  expect(() => new RedactionEdit(runtime, { stream: STREAM, requested, fields: ['/d'] })).toThrow(
    'have yet to reach'
  );
  expect(() => fieldsToRedact(sensitive({ drop: ['/c/0'] }), STREAM)).toThrow('by its index');
});

test('a key and a number can be hashed late, and the table follows', async () => {
  const plain = fresh({ key: 'email' });
  await land(plain, 'a', '{"email":"Zq7@example.com","phone":5550007123,"n":1}');
  await compact(plain);
  const runtime = sensitive({ hash: ['/email', '/phone'] }, plain.lake, { key: 'email' });
  await redact(runtime);
  for (const value of ['Zq7', '5550007123']) expect(await holdersOf(plain.lake, value)).toEqual([]);
  await compact(runtime);
  expect((await reconcile(runtime)).findings).toEqual([]);
});

test('the status names a stream that had data before a field, until it is redacted', async () => {
  const plain = fresh();
  await land(plain, 'a', '{"email":"ada@example.com"}');
  await journal(plain);
  const kv = new Map();
  const catalog = new Catalog({ get: (key) => kv.get(key), put: (...pair) => kv.set(...pair) });
  const runtime = sensitive({ hash: ['/email'] }, plain.lake);
  for (const { config } of [plain, runtime, runtime]) await catalog.noteSensitive(runtime, config);
  expect(runtime.started).toEqual([STREAM]);
  await advance(runtime, STREAM, () => {});
  expect(await redactionChecks(runtime.lake, runtime.config)).toMatchObject([
    { state: 'warning', detail: expect.stringContaining(STREAM) },
  ]);
  await redact(runtime);
  expect(await redactionChecks(runtime.lake, runtime.config)).toEqual([]);
});
