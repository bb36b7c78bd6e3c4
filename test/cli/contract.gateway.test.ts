import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { closed, integer, number, object, string } from '../contracts/json-schema/support.ts';
import { lakegate } from '../support/cli.ts';
import { corpusPath, hasCorpus } from '../support/corpus.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { createKey } from '../support/keys.ts';
import { registerInDialect1 } from '../support/registry.ts';

const root = mkdtempSync(join(tmpdir(), 'lakegate-contract-'));
let gateway: Gateway;

beforeAll(async () => {
  gateway = await startGateway();
});

afterAll(async () => {
  await gateway.stop();
  rmSync(root, { recursive: true });
});

/** A user's repository. */
function repository(files: Record<string, unknown>) {
  const cwd = mkdtempSync(join(root, 'repository-'));
  const write = (more: Record<string, unknown>) => {
    for (const [name, content] of Object.entries(more)) {
      mkdirSync(dirname(join(cwd, name)), { recursive: true });
      writeFileSync(
        join(cwd, name),
        typeof content === 'string' ? content : JSON.stringify(content)
      );
    }
  };
  write(files);
  const run = (line: string, env = {}) =>
    lakegate(['contract', ...line.split(' ')], {
      cwd,
      env: { LAKEGATE_URL: gateway.url, LAKEGATE_KEY: ADMIN_KEY, LAKEGATE_CONFIG: '', ...env },
    });
  const json = async (line: string) => {
    const { code, stdout, stderr } = await run(`${line} --json`);
    expect(code, stderr).not.toBe(2);
    return {
      code,
      results: stdout
        .trim()
        .split('\n')
        .map((each) => JSON.parse(each)),
    };
  };
  return { write, run, json };
}

const versionsOf = async (subject: string) =>
  (await gateway.json('GET', `/registry/subjects/${encodeURIComponent(subject)}/versions`)).body;

describe('check and push', () => {
  it('refuse a rename, and show the stored payloads that it would break', async () => {
    const { write, run, json } = repository({ 'user.json': object({ age: integer }, ['age']) });
    const file = 'user.json --stream crm/users';
    expect(await run(`push ${file}`)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('registered as version 1 of crm.users-value'),
    });
    await gateway.ingest('crm/users', 'oldest', '{"age":1}');
    await gateway.ingest('crm/users', 'second', '{"age":2}');
    await gateway.ingest('crm/users', 'y', 'age: 3\n', { 'content-type': 'application/yaml' });
    await gateway.ingest('crm/users', 'n', '{"age":4,"date_of_birth":"x"}\n{"age":5}', {
      'content-type': 'application/x-ndjson',
    });

    write({ 'user.json': object({ date_of_birth: string }, ['date_of_birth']) });
    const { code, stdout } = await run(`check ${file} --samples 3`);
    expect(code).toBe(1);
    expect(stdout).toContain('"age" seems to have been renamed to "date_of_birth"');
    expect(stdout).toContain('Witness: {"age":1}');
    expect(stdout).toContain('would fail: 3 of the latest 3');
    expect(stdout).toMatch(/n\.ndjson\n +line 2: .*date_of_birth/);
    expect(stdout).not.toContain('oldest');
    expect(await json(`push ${file}`)).toMatchObject({
      code: 1,
      results: [{ status: 'incompatible', problems: [{ rule: 'property_renamed', version: 1 }] }],
    });
    expect(await versionsOf('crm.users-value')).toEqual([1]);
  });

  it("follow the subject's level and policy", async () => {
    const { write, json } = repository({ 'a.json': object({ id: number }) });
    const configure = (config: object) => gateway.json('PUT', '/registry/config/rules', config);
    await json('push a.json --subject rules');
    await configure({ compatibility: 'NONE' });
    write({ 'a.json': object({ id: integer }) });
    await json('push a.json --subject rules');
    write({ 'a.json': object({ id: integer, note: string }) });
    await configure({ compatibility: 'FULL', compatibilityPolicy: 'LENIENT' });
    expect(await json('check a.json --subject rules')).toMatchObject({
      code: 0,
      results: [{ status: 'compatible', latest: 2 }],
    });
    await configure({ compatibility: 'FULL_TRANSITIVE' });
    expect(await json('check a.json --subject rules')).toMatchObject({
      code: 1,
      results: [{ problems: [{ version: 1, path: '/id' }] }],
    });
  });

  it("take the configuration's files, with the files that those refer to", async () => {
    const { write, json } = repository({
      'lakegate.yaml':
        'streams:\n  shop/*:\n    contract: { file: "contracts/{source}/{type}.json" }\n',
      'contracts/shop/orders.json': closed({ total: { $ref: '../common/money.yaml' } }),
      'contracts/common/money.yaml': 'properties:\n  amount: { $ref: amount.json }\n',
      'contracts/common/amount.json': number,
    });
    const subjects = [
      'contracts/common/amount.json',
      'contracts/common/money.yaml',
      'shop.orders-value',
    ];
    const all = (status: string) => ({ results: subjects.map((subject) => ({ subject, status })) });
    expect(await json('check')).toMatchObject({ code: 0, ...all('new') });
    expect(await json('push')).toMatchObject({ code: 0, ...all('registered') });
    expect(await json('push')).toMatchObject({ code: 0, ...all('unchanged') });
    expect((await gateway.ingest('shop/orders', '1', '{"total":{"amount":"9"}}')).status).toBe(422);

    write({ 'contracts/common/amount.json': integer });
    const narrowed = await json('check contracts/shop/orders.json');
    expect(narrowed).toMatchObject({ code: 1, ...all('incompatible') });
    expect(narrowed.results[2].problems).toMatchObject([{ path: '/total/amount' }]);

    write({
      'contracts/common/amount.json': {},
      'contracts/shop/orders.json': closed({ total: { $ref: '../common/money.yaml' } }, ['total']),
    });
    expect((await json('push')).code).toBe(1);
    expect(await versionsOf(subjects[0])).toEqual([1]);
  });

  it('keep what a registered version means, and say how to get the new meaning', async () => {
    const schema = {
      requried: ['n'],
      properties: {
        s: { type: 'string', nullable: true },
        n: { $ref: '#/definitions/n', minimum: 1 },
      },
      definitions: { n: integer },
    };
    await registerInDialect1(gateway.lake, 'old.rows-value', schema);
    const { write, run } = repository({ 'a.json': schema });
    const push = () => run('push a.json --stream old/rows');
    const statuses = (pin: string) =>
      Promise.all(
        ['{"s":null,"n":1}', '{"n":0}'].map(async (body, index) => {
          const headers = { 'x-contract-version': pin };
          return (await gateway.ingest('old/rows', `${pin}-${index}`, body, headers)).status;
        })
      );
    expect(await push()).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/already version 1.*Did you mean "required".*dialect 1/s),
    });
    expect(await statuses('1')).toEqual([422, 201]);

    write({ 'a.json': { ...schema, $comment: 'again' } });
    expect(await push()).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Did you mean'),
    });
    write({ 'a.json': { ...schema, requried: undefined } });
    expect(await push()).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(
        /\/n: limit_tightened.*dialect 1.*would fail: 1 of the latest 1/s
      ),
    });
    await gateway.json('PUT', '/registry/config/old.rows-value', { compatibility: 'NONE' });
    expect((await push()).stdout).toContain('registered as version 2');
    expect(await statuses('2')).toEqual([201, 422]);
    expect(await statuses('1')).toEqual([422, 200]);
    expect((await push()).stdout).not.toContain('dialect');
  });

  it('push with a key that cannot read, and say that nothing was tried', async () => {
    const { key } = await createKey(gateway, ['blind/*'], ['contracts']);
    const { run } = repository({ 'a.json': string });
    expect(await run('push a.json --stream blind/rows', { LAKEGATE_KEY: key })).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(
        /registered as version 1.*No stored payload was tried: .*read/s
      ),
    });
  });

  const record = (name: string, fields: object[]) => ({
    type: 'record',
    namespace: 'x',
    name,
    fields,
  });
  const proto = (body: string) => `syntax = "proto3";\n${body}\n`;

  it.each([
    [
      'a.avsc',
      {
        'a.avsc': record('A', [{ name: 'b', type: 'B' }]),
        'b.avsc': record('B', [{ name: 'n', type: 'long' }]),
      },
      { 'b.avsc': record('B', [{ name: 'n', type: 'int' }]) },
    ],
    [
      'a.proto',
      {
        'a.proto': proto(
          'import "lib/b.proto"; import "google/protobuf/timestamp.proto"; message A { B b = 1; }'
        ),
        'lib/b.proto': proto('message B { int64 n = 1; }'),
      },
      { 'lib/b.proto': proto('message B { string n = 1; }') },
    ],
  ])('handle %s and what it imports', async (file, files, breaking) => {
    const { write, json } = repository(files);
    expect(await json(`push ${file} --subject ${file}-value`)).toMatchObject({
      code: 0,
      results: [{ version: 1 }, { version: 1 }],
    });
    write(breaking);
    expect((await json(`check ${file} --subject ${file}-value`)).code).toBe(1);
  });

  it.skipIf(!hasCorpus)("handle one of GitHub's schemas, which spans many files", async () => {
    const { json } = repository({});
    const file = `${corpusPath('webhook-schemas/issues/opened.schema.json')} --stream github/issues`;
    expect((await json(`push ${file}`)).results.length).toBeGreaterThan(5);
    expect((await json(`check ${file}`)).results.at(-1)).toMatchObject({ status: 'unchanged' });
  });

  it.each([
    ['check', 'names no contract file', {}],
    ['check good.json', 'Give --stream or --subject', {}],
    ['check absent.json --stream a/b', 'There is no file absent.json', {}],
    ['check bad.json --stream a/b', 'bad.json: The schema is not valid', {}],
    ['check good.json --subject a --samples 5', '--samples needs --stream', {}],
    ['check good.json --stream a/b', '401', { LAKEGATE_KEY: 'wrong' }],
    ['push loop.json --stream a/b', 'refer to each other', {}],
    ['infer --stream a/empty', 'holds nothing to learn from', {}],
    ['infer broken.ndjson', 'broken.ndjson:2', {}],
  ])('exit 2 for "%s"', async (line, message, env) => {
    const { run } = repository({
      'good.json': string,
      'bad.json': { type: 'text' },
      'loop.json': { items: { $ref: 'back.json' } },
      'back.json': { items: { $ref: 'loop.json' } },
      'broken.ndjson': '{}\n{]\n{}\n',
    });
    expect(await run(line, env)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    });
  });
});

describe('infer', () => {
  it('drafts a contract that the stored payloads pass', async () => {
    const { write, run, json } = repository({});
    await gateway.ingest('app/events', '1', '{"id":9007199254740993,"at":"2025-03-04T05:06:07Z"}');
    await gateway.ingest('app/events', '2', 'id: 2\n---\nid: 3\nat: null\n', {
      'content-type': 'application/yaml',
    });
    const { stdout } = await run('infer --stream app/events --closed --strict');
    expect(JSON.parse(stdout)).toMatchObject(
      closed({ id: integer, at: { type: ['string', 'null'], format: 'date-time' } }, ['id'])
    );
    write({ 'events.json': stdout });
    expect(await json('check events.json --stream app/events --samples 9')).toMatchObject({
      code: 0,
      results: [{ samples: { tried: 2, failed: [] } }],
    });
  });

  it('reads local files without a gateway', async () => {
    const { run } = repository({ 'a.csv': 'sku\n00420\n7\n', 'b.json': { sku: null } });
    const { stdout } = await run('infer a.csv b.json --json', { LAKEGATE_KEY: '' });
    expect(JSON.parse(stdout)).toMatchObject({
      payloads: 2,
      records: 3,
      schema: { properties: { sku: { type: ['string', 'null'] } } },
    });
  });

  const csv = 'Code;Qty;Price;Day\n00420;3;1.234,50;2024-09-30\n7;;2,5;2024-10-01\n';
  const upload = async (stream: string, name: string, body: string) => {
    const answer = await gateway.fetch(`/files/${stream}/${name}`, { method: 'PUT', body });
    const { batch } = await answer.json();
    const now = async () => (await gateway.json('GET', `/batches/${batch}`)).body;
    await expect.poll(async () => (await now()).state).toBe('done');
    return now();
  };

  it('types the numbers of stored CSV rows, and of no JSON text', async () => {
    const { write, run } = repository({});
    await gateway.ingest('erp/stock', 'a', csv, { 'content-type': 'text/csv' });
    await upload('erp/stock', 'north.csv', csv.replace('00420', '00421'));
    await upload('erp/stock', 'unnamed', csv.replaceAll('2024', '2023').replace(';2,5', ';4'));
    await gateway.ingest('erp/stock', 'b', '{"Bin":"12"}\n', {
      'content-type': 'application/x-ndjson',
    });
    const { stdout } = await run('infer --stream erp/stock');
    const text = { type: ['string', 'null'] };
    const amount = { type: ['number', 'null'], format: 'x-plain-number' };
    expect(JSON.parse(stdout).properties).toEqual({
      Bin: text,
      Code: text,
      Day: text,
      Qty: amount,
      Price: amount,
    });

    write({ 'stock.json': stdout });
    expect((await run('push stock.json --stream erp/stock')).stdout).toContain(
      'would fail: 0 of the latest 4 (0 of 7 records)'
    );
    const pin = { 'content-type': 'text/csv', 'x-contract-version': '1' };
    const { body } = await gateway.ingest('erp/stock', 'c', csv, pin);
    expect(String(await (await gateway.fetch(`/objects/${body.path}`)).text())).toBe(
      '{"Code":"00420","Day":"2024-09-30","Price":1234.5,"Qty":3}\n' +
        '{"Code":"7","Day":"2024-10-01","Price":2.5,"Qty":null}\n'
    );
  });

  it('is followed by a push that counts the rows it would refuse, and registers', async () => {
    const { json } = repository({
      'a.json': object({ qty: integer, price: { ...number, maximum: 9 } }),
    });
    await upload('erp/prices', 'a.csv', csv);
    expect(await json('push a.json --stream erp/prices')).toMatchObject({
      code: 0,
      results: [
        {
          status: 'registered',
          samples: {
            tried: 1,
            records: { tried: 2, failed: 1 },
            failed: [{ violations: [{ line: 1, pointer: '/price' }] }],
          },
        },
      ],
    });
  });
});
