import { createHash, createHmac } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { memoryLake } from '../support/memory-lake.ts';
import {
  asFirstRelease,
  CSV,
  deploy,
  ENV,
  everythingIn,
  JSON_TYPE,
  NDJSON,
  pathsUnder,
  sensitive,
  YAML,
} from './rig.ts';

const hashed = sensitive({ hash: ['/email'] });
const dropped = sensitive({ drop: ['/email'] });
const typed = { contract: { schema: { properties: { qty: { type: 'integer' } } } } };
const replacedSecret = { ...hashed, env: { PII: ENV.NEXT } };

/** A payload, the same value in another spelling, and other values. */
const PAYLOADS = {
  [JSON_TYPE]: [
    '{"email":"ada@x.io","qty":3}',
    '{"qty":3.0,"email":"ada@x.io"}',
    '{"email":"ada@x.io","qty":4}',
    '{"email":"ada@x.io","qty":3,"z":1}',
    '{"email":"bob@x.io","qty":3}',
  ],
  [YAML]: [
    'email: ada@x.io\nqty: 3\n',
    '{qty: 3, email: ada@x.io} # again',
    'email: ada@x.io\nqty: 4\n',
    'email: ada@x.io\n',
    'email: bob@x.io\nqty: 3\n',
  ],
  [NDJSON]: [
    '{"email":"ada@x.io","qty":3}\n{"qty":1}',
    '{"qty":3,"email":"ada@x.io"}\r\n{"qty":1}\r\n',
    '{"email":"ada@x.io","qty":3}',
    '{"email":"ada@x.io","qty":3}\n{"qty":1}\n{}',
    '{"email":"bob@x.io","qty":3}\n{"qty":1}',
  ],
  [CSV]: [
    'email,qty\nada@x.io,3\n',
    'qty,email\r\n3,ada@x.io\r\n',
    'email,qty\nada@x.io,4\n',
    'email,qty\nada@x.io,3\nada@x.io,3\n',
    'email,qty\nbob@x.io,3\n',
  ],
};

const CHANGES = [
  ['a field becomes hashed', {}, hashed],
  ['a field becomes dropped', {}, dropped],
  ['another field is hashed instead', hashed, sensitive({ hash: ['/qty'] })],
  ['a hashed field becomes dropped', hashed, dropped],
  ['another field becomes hashed', hashed, sensitive({ hash: ['/email', '/qty'] })],
  ['the secret changes', hashed, sensitive({ hash: ['/email'] }, 'NEXT')],
  ['a contract types a column', {}, typed],
  ['a contract goes', typed, {}],
  ['a contract refuses it', {}, { contract: { refuses: 'qty' } }],
  [
    'a contract comes with a secret',
    hashed,
    { ...typed, ...sensitive({ hash: ['/email'] }, 'NEXT') },
  ],
];
const REMOVALS = [
  ['a field is no longer dropped', dropped, {}],
  ['no field is sensitive any more', hashed, {}],
];

describe.each(Object.entries(PAYLOADS))('%s', (type, [first, respelled, ...others]) => {
  async function check(before, after, age = (_lake) => {}, differing = others) {
    const lake = memoryLake();
    const { path, digest } = await deploy(lake, before).send(type, first);
    age(lake);
    const { send } = deploy(lake, after);
    for (const body of [first, respelled]) {
      expect(await send(type, body)).toMatchObject({ status: 'already_exists', path, digest });
    }
    expect(pathsUnder(lake, 'quarantine/')).toEqual([]);
    const refusal = after.contract?.refuses ? /contract_violation|id_conflict/ : /id_conflict/;
    for (const body of differing) expect((await send(type, body)).status, body).toMatch(refusal);
    expect(pathsUnder(lake, 'raw/')).toEqual([path]);
    return lake;
  }

  test.each([...CHANGES, ...REMOVALS])('a retry is a duplicate after %s', (_, before, after) =>
    check(before, after)
  );

  test.each(CHANGES)("so is that of the first release's payload after %s", (_, before, after) =>
    check(before, after, asFirstRelease)
  );

  test('with the old secret gone, a value that may differ is held until it is back', async () => {
    const lake = memoryLake();
    await deploy(lake, hashed).send(type, first);
    expect(await deploy(lake, replacedSecret).send(type, others.at(-1))).toMatchObject({
      status: 'id_conflict',
      message: expect.stringMatching(/secret.*under any name/),
      quarantine: expect.any(String),
    });
    const { send } = deploy(lake, { ...hashed, env: { PII: ENV.NEXT, FORMER: ENV.PII } });
    expect((await send(type, first)).status).toBe('already_exists');
    expect((await send(type, others.at(-1))).status).toBe('id_conflict');
    expect(everythingIn(lake)).not.toContain('@x.io');
  });
});

test.each([
  ['reads it otherwise', { csv: { delimiter: ',' } }],
  ['cannot read it', { charset: 'utf-16le' }],
])('a CSV retry is a duplicate under a setting that %s', async (_, settings) => {
  const body = 'sku;qty\na;3,5\n\n';
  for (const age of [
    asFirstRelease,
    (lake) => lake.blobs.delete(pathsUnder(lake, 'landing/')[0]),
  ]) {
    const lake = memoryLake();
    const { digest } = await deploy(lake, { settings: { csv: { delimiter: ';' } } }).send(
      CSV,
      body
    );
    age(lake);
    const { send } = deploy(lake, { settings });
    expect(await send(CSV, body)).toMatchObject({ status: 'already_exists', digest });
    expect((await send(CSV, body.replace('3', '4'))).status).not.toMatch(/created|already/);
  }
});

test('a retry that pins a deleted version is a duplicate', async () => {
  const lake = memoryLake();
  const pin = { contractVersion: '1' };
  await deploy(lake, typed).send(JSON_TYPE, '{"qty":1}', 'one', pin);
  const { send } = deploy(lake);
  expect((await send(JSON_TYPE, '{"qty":1}', 'one', pin)).status).toBe('already_exists');
  expect((await send(JSON_TYPE, '{"qty":2}', 'one', pin)).status).toBe('unknown_contract_version');
});

test('a payload that landed in part is a duplicate only while the rest is in quarantine', async () => {
  const lake = memoryLake();
  const strict = { contract: { refuses: 'bad' } };
  const { quarantine } = await deploy(lake, strict).send(NDJSON, '{"a":1}\n{"a":"bad"}');
  const retry = () => deploy(lake, hashed).send(NDJSON, '{ "a":1}\n{ "a":"bad"}');
  expect(await retry()).toMatchObject({ status: 'already_exists', quarantine });
  lake.blobs.delete(quarantine);
  expect((await retry()).status).toBe('id_conflict');
});

test('a conflict advises nothing that would double the data', async () => {
  const { send } = deploy();
  await send(JSON_TYPE, '1');
  const { status, message } = await send(JSON_TYPE, '2');
  expect(status).toBe('id_conflict');
  expect(message).toMatch(/any other id would double it/);
});

test('new JSON costs one request, and gets no fingerprint', async () => {
  const lake = memoryLake();
  const { path } = await deploy(lake).send(JSON_TYPE, '{}');
  expect(lake.requests).toEqual([path]);
  expect(Object.keys(lake.blobs.get(path).metadata)).toEqual([
    'id',
    'digest',
    'form',
    'received',
    'key',
    'write',
  ]);
  const { send } = deploy(lake, hashed);
  await send(JSON_TYPE, '{}', 'warm');
  lake.requests.length = 0;
  await send(JSON_TYPE, '{"email":"ada@x.io"}', 'two');
  expect(lake.requests).toEqual(['raw/shop/orders/two.json']);
});

test('a fingerprint tells a reader nothing of a dropped value', async () => {
  const body = '{\n  "email": "ada@x.io"\n}\n';
  const marks = [];
  for (const [id, PII] of [
    ['a', 'x'],
    ['b', 'x'],
    ['a', 'y'],
  ]) {
    const lake = memoryLake();
    const { path } = await deploy(lake, { ...dropped, env: { PII } }).send(JSON_TYPE, body, id);
    marks.push(lake.blobs.get(path).metadata.sent_value);
    expect(everythingIn(lake)).not.toContain(
      createHash('sha256').update(body).digest('hex').slice(0, 16)
    );
  }
  expect(new Set(marks).size).toBe(3);
});

test("a plain stream does not confirm a guess at another stream's hash", async () => {
  const lake = memoryLake();
  const { send } = deploy(lake);
  const hash = createHmac('sha256', ENV.PII).update('ada@x.io').digest('hex');
  await send(JSON_TYPE, `{"a":"${hash}"}`);
  expect((await send(JSON_TYPE, '{"a":"ada@x.io"}')).status).toBe('id_conflict');
});

test("the name of an original does not give a writer another payload's fingerprint", async () => {
  const lake = memoryLake();
  const { send } = deploy(lake, dropped);
  const body = '{\n  "email": "ada@x.io"\n}\n';
  const { path } = await send(JSON_TYPE, body);
  const guess = `${path}\nsha256:${createHash('sha256').update(body).digest('hex')}`;
  const { original } = await send(YAML, guess, 'guess');
  expect(original).not.toContain(lake.blobs.get(path).metadata.sent_value);
});

describe('YAML', () => {
  test('keys the hash of tags, since a password that starts with ! is read as one', async () => {
    const marks = [];
    for (const PII of ['x', 'y']) {
      const lake = memoryLake();
      const { send } = deploy(lake, { ...sensitive({ drop: ['/password'] }), env: { PII } });
      const { path } = await send(YAML, 'password: !hunter2\n');
      marks.push(lake.blobs.get(path).metadata.tags);
    }
    expect(marks[0]).not.toBe(marks[1]);
  });

  test('keeps no original of text that only looks like a number of YAML 1.1', async () => {
    const { status, original } = await deploy().send(YAML, '- 8080:80\n- 3000:3000\n- 1_2.3.4\n');
    expect([status, original]).toEqual(['created', undefined]);
  });

  test('keeps the text as sent where the stored form has less', async () => {
    const lake = memoryLake();
    const { send } = deploy(lake);
    for (const text of ['v: 3.10\n', 'rev: 47e8123\n', 'a: !Ref x\n', 'debug: yes\n']) {
      const { original } = await send(YAML, text, text.trim());
      expect(Buffer.from(lake.blobs.get(original).bytes).toString()).toBe(text);
    }
    const plain = await send(YAML, "on: push\nv: 3.1\nzip: '01234'\ntiny: 1.0e-7\n");
    expect([plain.status, plain.original]).toEqual(['created', undefined]);
  });

  test.each(['zip: 01234', '[089]', '0644: mode', 'a: !!int 010', 'a: -00'])(
    'refuses %s',
    async (text) => {
      const answer = await deploy().send(YAML, text);
      expect(answer).toMatchObject({
        status: 'yaml_ambiguous_scalar',
        message: expect.stringMatching(/line 1.*Quote/),
      });
    }
  );

  test('takes a leading zero for a retry of what the first release made of it', async () => {
    const lake = memoryLake();
    const { send } = deploy(lake);
    const { digest } = await send(YAML, 'zip: 1234');
    expect((await send(YAML, 'zip: 01234')).status).toBe('yaml_ambiguous_scalar');
    asFirstRelease(lake);
    expect(await send(YAML, 'zip: 01234')).toMatchObject({ status: 'already_exists', digest });
    expect((await send(YAML, 'zip: 01235')).status).toBe('yaml_ambiguous_scalar');
  });

  test.each([
    ['as it lands now', {}, () => {}],
    ['with sensitive fields', hashed, () => {}],
    ['as the first release stored it', {}, asFirstRelease],
  ])('tells tags apart %s', async (_, deployment, age) => {
    const lake = memoryLake();
    const { send } = deploy(lake, deployment);
    await send(YAML, 'a: !Ref x\nb: x\n');
    age(lake);
    expect((await send(YAML, '# again\n\n{b: x, a: !Ref "x"}')).status).toBe('already_exists');
    for (const other of ['a: !GetAtt x\nb: x', 'a: x\nb: x', 'a: x\nb: !Ref x']) {
      expect((await send(YAML, other)).status, other).toBe('id_conflict');
    }
  });

  test('counts a tag wherever an alias or a merge repeats it', async () => {
    const { send } = deploy();
    await send(YAML, 'a: &m {k: &t !Ref x}\nb: *t\nc: {<<: *m}');
    const spelledOut = 'a: {k: !Ref x}\nb: !Ref x\nc: {k: !Ref x}';
    expect((await send(YAML, spelledOut)).status).toBe('already_exists');
    expect((await send(YAML, spelledOut.replace('b: !Ref', 'b:'))).status).toBe('id_conflict');
  });
});
