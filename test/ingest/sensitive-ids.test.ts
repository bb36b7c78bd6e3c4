import { expect, test } from 'vitest';
import { sha256 } from '../../src/lake/digest.ts';
import { storedIdsOf } from '../../src/pipeline/stored-id.ts';
import { memoryLake } from '../support/memory-lake.ts';
import {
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

const ADA = 'ada@example.com';
const CLEAR = /example/i;
const hashed = sensitive({ hash: ['/email'], drop: ['/card'] });
const body = `{"Email":"${ADA}"}`;

test.each([
  [JSON_TYPE, body, ADA],
  [JSON_TYPE, body, 'user:Ada%40Example.com:7'],
  [JSON_TYPE, `{"card":{"holder":["${ADA}"]}}`, ADA],
  [YAML, `E_MAIL: ${ADA}`, ADA],
  [CSV, `E-Mail,n\n${ADA},1\n`, ADA],
  [NDJSON, `${body}\n{"email":`, ADA],
  [NDJSON, `{}\n{"email":"${ADA}"`, ADA],
  [NDJSON, `{}\n{"email":"${ADA}"`, 'user:Ada@Example.com'],
  [JSON_TYPE, `{"card":{"${ADA}":1}}`, `user:${ADA}`],
  [JSON_TYPE, body, sha256(body)],
  [JSON_TYPE, body, `user.json.${sha256(body).slice(0, 16)}`],
])('%s %s under %s is never in the clear, and lands once', async (type, text, id) => {
  const lake = memoryLake();
  const first = await deploy(lake, hashed).send(type, text, id);
  expect(first.path).toMatch(/^raw\/shop\/orders\/[\da-f]{64}\.\w+$/);
  const again = await deploy(lake, hashed).send(type, text, id);
  expect([first.status, again.status, again.path]).toEqual([
    'created',
    'already_exists',
    first.path,
  ]);
  expect(JSON.stringify([first, again]) + everythingIn(lake)).not.toMatch(CLEAR);
});

test('a refusal under such an id keeps it out of quarantine', async () => {
  const lake = memoryLake();
  await deploy(lake, hashed).send(JSON_TYPE, body, ADA);
  const { send } = deploy(lake, { ...hashed, contract: { refuses: 'bad' } });
  const answers = [];
  for (const text of [
    `{"email":"${ADA}","n":1}`,
    '{"n":1}',
    `{"email":"${ADA}","n":"bad"}`,
    `{"email":"${ADA}"`,
  ]) {
    answers.push(await send(JSON_TYPE, text, ADA));
  }
  expect(answers.map(({ status }) => status)).toEqual([
    'id_conflict',
    'id_conflict',
    'contract_violation',
    expect.stringMatching(/json|end/),
  ]);
  expect(pathsUnder(lake, 'quarantine/')).toHaveLength(4);
  expect(JSON.stringify(answers) + everythingIn(lake)).not.toMatch(CLEAR);
});

test.each([
  ['the field becomes sensitive', {}, hashed],
  ['the secret changes', hashed, sensitive({ hash: ['/email'] }, 'NEXT')],
  ['its secret moves to another name', hashed, { ...hashed, env: { PII: 'new', OLD: ENV.PII } }],
  ['no field is sensitive any more', hashed, {}],
  ['only another field is sensitive', hashed, sensitive({ hash: ['/phone'] })],
])('its retry is a duplicate after %s', async (_, before, after) => {
  for (const id of [ADA, sha256(body), `user.json.${sha256(body).slice(0, 16)}`]) {
    const lake = memoryLake();
    const { path } = await deploy(lake, before).send(JSON_TYPE, body, id);
    const retry = await deploy(lake, after).send(JSON_TYPE, body, id);
    expect(retry).toMatchObject({ status: 'already_exists', path });
    expect(pathsUnder(lake, 'raw/')).toEqual([path]);
  }
});

test('other ids stay as they are', async () => {
  const { send } = deploy(memoryLake(), hashed);
  const { path } = await send(JSON_TYPE, `{"email":"${ADA}","card":1234}`, 'order-1234');
  expect(path).toBe('raw/shop/orders/order-1234.json');
  const { quarantine } = await send(JSON_TYPE, `{"email":"${ADA}"`, 'order-7');
  expect(quarantine).toContain('/order-7.');
});

test.each([
  ['{"card":{"customer":"Ada"}}', 'customer-42'],
  ['{"n":1}', sha256('{"n":1}')],
])('%s keeps its id %s', async (text, id) => {
  const { path } = await deploy(memoryLake(), hashed).send(JSON_TYPE, text, id);
  expect(path).toBe(`raw/shop/orders/${id}.json`);
});

test.each([
  ['{"card":"555-123-4567"', '5551234567'],
  ['{"card":"1"', sha256('{"card":"1"')],
])('the unreadable %s is not quarantined under %s', async (text, id) => {
  const lake = memoryLake();
  expect(await deploy(lake, hashed).send(JSON_TYPE, text, id)).toHaveProperty('quarantine');
  expect(everythingIn(lake)).not.toContain(id);
});

test('isolates on either side of a change of secret land it once', async () => {
  const lake = memoryLake();
  const isolates = [hashed, sensitive({ hash: ['/email'] }, 'NEXT')].map((each) =>
    deploy(lake, each)
  );
  for (const { send } of isolates) await send(JSON_TYPE, '{}', 'warm');
  for (const email of [ADA, 'bob@example.com']) {
    const statuses = [];
    for (const { send } of isolates.reverse()) {
      statuses.push((await send(JSON_TYPE, JSON.stringify({ email }), email)).status);
    }
    expect(statuses).toEqual(['created', 'already_exists']);
  }
});

test('an unreadable payload is found by its id after a change of secret', async () => {
  const lake = memoryLake();
  const { send } = deploy(lake, hashed);
  const { quarantine } = await send(JSON_TYPE, body.slice(0, -1), ADA);
  const { pipeline } = deploy(lake, sensitive({ hash: ['/email'] }, 'NEXT'));
  const ids = await storedIdsOf(pipeline, 'shop/orders', ADA);
  expect(ids).toContain(lake.blobs.get(quarantine).metadata.id);
  await send(JSON_TYPE, body, 'warm');
  lake.requests.length = 0;
  await send(JSON_TYPE, body, 'two');
  expect(lake.requests).toEqual(['raw/shop/orders/two.json']);
});
