// A large document is held compact, and must land just as if it had been held indented.

import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { canonicalize } from '../../src/canonical/index.ts';
import { digestOf } from '../../src/lake/digest.ts';
import { contentOf } from '../../src/pipeline/content.ts';
import { prepare } from '../../src/pipeline/prepare.ts';
import { hashWith } from '../../src/pipeline/redaction/rewrite.ts';
import { memoryLake } from '../support/memory-lake.ts';
import { deploy, ENV, JSON_TYPE, scope, sensitive } from './rig.ts';

const PATH = 'raw/shop/orders/one.json';

/** Past the 8 MiB that Node's shared kernel takes. */
function orders(email = (n: number) => `user${n}@example.com`) {
  const note = 'Leave it at the door. '.repeat(30);
  const order = (_: unknown, n: number) => ({ note, tags: ['é', [n]], id: n, email: email(n) });
  return JSON.stringify({ orders: Array.from({ length: 12_000 }, order) });
}

const text = orders();

test.each([JSON_TYPE, 'application/json5'])(
  '%s lands indented, under that digest',
  async (type) => {
    const lake = memoryLake();
    const { send } = deploy(lake);
    const digest = digestOf(canonicalize(text));
    expect(await send(type, text)).toMatchObject({ status: 'created', digest });
    expect(digestOf((await lake.read(PATH)).bytes)).toBe(digest);
    const indented = Buffer.from(canonicalize(text)).toString();
    expect(await send(type, indented)).toMatchObject({ status: 'already_exists', digest });
    expect(await send(type, text.replace('door', 'gate'))).toMatchObject({ status: 'id_conflict' });
  }
);

test('its body has the length and MD5 of its pieces, each time that it is sent', async () => {
  const payload = { body: Buffer.from(text) };
  const { decoded } = await prepare(deploy().pipeline as never, undefined, payload, scope);
  expect(decoded.value.length).toBe(payload.body.length);
  const { body } = await contentOf(decoded);
  if (!('pieces' in body)) throw new Error('It is held whole');
  for (const sent of [1, 2].map(() => Buffer.concat([...body.pieces()]))) {
    expect([sent.length, createHash('md5').update(sent).digest('base64')]).toEqual([
      body.length,
      body.md5,
    ]);
  }
});

test('it is redacted, and known again once its fields are no longer sensitive', async () => {
  const lake = memoryLake();
  const hashed = orders((n) => hashWith(ENV.PII, `user${n}@example.com`));
  const digest = digestOf(canonicalize(hashed));
  const { send, pipeline } = deploy(lake, sensitive({ hash: ['/orders/*/email'] }));
  expect(await send(JSON_TYPE, text)).toMatchObject({ status: 'created', digest });
  expect(digestOf((await lake.read(PATH)).bytes)).toBe(digest);
  expect(await deploy(lake).send(JSON_TYPE, text)).toMatchObject({ status: 'already_exists' });

  // Stored fingerprints are made from this.
  const payload = { body: Buffer.from(text) };
  const { clearDigest } = await prepare(pipeline as never, 'shop/orders' as never, payload, scope);
  expect(clearDigest).toBe(digestOf(canonicalize(text)));
});

test('one whose indentation is past the limit is refused, and kept in quarantine', async () => {
  const deep = `${'['.repeat(200)}${'"abc",'.repeat(1_500_000)}0${']'.repeat(200)}`;
  const receipt = await deploy().send(JSON_TYPE, deep);
  expect(receipt).toMatchObject({ status: 'output_too_large', quarantine: expect.any(String) });
});
