import { beforeEach, describe, expect, test, vi } from 'vitest';
import { appOf } from '../../../src/apps/http/app.ts';
import { registryRoutes } from '../../../src/apps/http/registry/routes.ts';
import { Registry } from '../../../src/contracts/registry/registry.ts';
import { compileInProcess } from '../../../src/contracts/validation/in-process.ts';
import { ADMIN, Caller } from '../../../src/operations/access/caller.ts';
import { streamsOf } from '../../../src/operations/access/registry.ts';
import { memoryLake } from '../../support/memory-lake.ts';

const config = {
  streams: {
    'shop/refunds': { contract: { subject: 'returns' } },
    'mart/refunds': { contract: { subject: 'returns' } },
    'iot/*': { contract: { subject: 'readings' } },
    '*/audit': { contract: { subject: 'audit-{source}' } },
  },
};

const callers = {
  admin: ADMIN,
  owner: new Caller('owner', ['contracts'], ['shop/*']),
  producer: new Caller('producer', ['write'], ['shop/orders', 'iot/door']),
};

let app: ReturnType<typeof appOf>;
async function call(key, method, path, body?) {
  const init = { method, body: JSON.stringify(body), headers: { authorization: `Bearer ${key}` } };
  const response = await app.request(`/registry${path}`, init, {}, { waitUntil() {} });
  return { status: response.status, body: await response.json() };
}
const statusOf = async (...args) => (await call(...args)).status;

const fixed = (name, doc = '') => ({
  schema: JSON.stringify({ type: 'fixed', name, size: 1, doc }),
});
const using = (name, subject, version = 1) => ({
  schema: JSON.stringify({ type: 'array', items: name }),
  references: [{ name, subject, version }],
});

beforeEach(async () => {
  vi.spyOn(console, 'log').mockImplementation(() => {});
  const services = {
    config,
    registry: new Registry(memoryLake(), compileInProcess),
    startJob: async () => {},
    authenticator: { identify: async (key) => callers[key] },
  };
  app = appOf(registryRoutes, () => services);
  for (const [subject, body] of [
    ['money', fixed('Money')],
    ['money', fixed('Money', 'unreleased')],
    ['shop.orders-value', using('Money', 'money')],
    ['hr.salaries-value', fixed('Salary')],
    ['readings', fixed('Reading')],
    ['hr.bonus-value', using('Money', 'money')],
  ]) {
    await call('admin', 'POST', `/subjects/${subject}/versions`, body);
  }
});

test.each([
  ['shop.orders.paid-value', ['shop/orders.paid']],
  ['shop.orders-key', ['shop/orders']],
  ['returns', ['shop/refunds', 'mart/refunds']],
  ['readings', ['iot/*']],
  ['audit-shop', ['shop/audit']],
  ['shop.*-value', []],
  ['orders-value', []],
])('subject %s belongs to %j', (subject, streams) => {
  expect(streamsOf(config, subject)).toEqual(streams);
});

test('a subject that a template gives for two streams belongs to both', () => {
  const streams = { '*': { contract: { subject: '{source}-{type}' } } };
  expect(streamsOf({ streams }, 'a-b-c')).toEqual(['a/b-c', 'a-b/c']);
});

describe('a producer', () => {
  test('sees its subjects and the versions that they refer to', async () => {
    const get = async (path) => (await call('producer', 'GET', path)).body;
    expect(await get('/subjects')).toEqual(['money', 'readings', 'shop.orders-value']);
    expect((await get('/schemas')).map(({ id }) => id)).toEqual([1, 5, 3]);
    expect(await get('/subjects/money/versions')).toEqual([1]);
    expect(await get('/schemas/ids/3/subjects')).toEqual(['shop.orders-value']);
    expect((await get('/subjects/money/versions/1')).id).toBe(1);
    expect(await get('/config')).toEqual({ compatibilityLevel: 'BACKWARD' });
  });

  test.each([
    ['GET', '/subjects/hr.salaries-value/versions'],
    ['GET', '/subjects/hr.nothing-value/versions'],
    ['GET', '/subjects/hr.salaries-value/versions/1/schema'],
    ['GET', '/subjects/hr.salaries-value/metadata'],
    ['GET', '/subjects/money/versions/latest'],
    ['GET', '/schemas/ids/2'],
    ['GET', '/schemas/ids/4/versions'],
    ['GET', '/config/hr.salaries-value'],
    ['POST', '/subjects/hr.salaries-value', fixed('Salary')],
    ['POST', '/subjects/hr.salaries-value/versions', fixed('Salary')],
    ['POST', '/subjects/money/versions', fixed('Money', 'unreleased')],
    ['POST', '/compatibility/subjects/money/versions', fixed('Other')],
    ['POST', '/compatibility/subjects/readings/versions', using('Salary', 'hr.salaries-value')],
    ['POST', '/subjects/readings/versions', fixed('Reading', 'changed')],
    ['DELETE', '/subjects/shop.orders-value'],
    ['PUT', '/config/shop.orders-value', { compatibility: 'NONE' }],
  ])('may not %s %s', async (method, path, body?) => {
    expect(await statusOf('producer', method, path, body)).toBe(403);
  });

  test('may register, look up and test what is already there', async () => {
    const order = using('Money', 'money');
    for (const [path, body] of [
      ['/subjects/money/versions', fixed('Money')],
      ['/subjects/money', fixed('Money')],
      ['/subjects/shop.orders-value/versions', order],
      ['/compatibility/subjects/shop.orders-value/versions/latest', order],
    ]) {
      expect(await statusOf('producer', 'POST', path, body), path).toBe(200);
    }
  });
});

test.each([
  [200, 'POST', '/subjects/shop.carts-value/versions', using('Money', 'money')],
  [200, 'POST', '/subjects/audit-shop/versions', fixed('A')],
  [200, 'PUT', '/config/shop.orders-key', { compatibility: 'NONE' }],
  [200, 'DELETE', '/subjects/shop.orders-value/versions/1'],
  [403, 'POST', '/subjects/shop.carts-value/versions', using('Salary', 'hr.salaries-value')],
  [403, 'POST', '/subjects/shop.carts-value/versions', using('Money', 'money', -1)],
  [403, 'POST', '/subjects/returns/versions', fixed('A')],
  [403, 'POST', '/subjects/money/versions', fixed('Money', 'mine')],
  [403, 'DELETE', '/subjects/hr.salaries-value'],
  [403, 'PUT', '/config', { compatibility: 'NONE' }],
  [403, 'DELETE', '/config'],
  [403, 'PUT', '/mode', { mode: 'READONLY' }],
  [403, 'PUT', '/mode/shop.carts-value', { mode: 'IMPORT' }],
])('the owner of shop/* gets %i for %s %s', async (status, method, path, body?) => {
  expect(await statusOf('owner', method, path, body)).toBe(status);
});
