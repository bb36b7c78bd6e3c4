import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { afterAll, afterEach, beforeAll, describe, expect, it, vi } from 'vitest';
import { csvRows, ended } from '../support/batches.ts';
import { CLI, lakegate } from '../support/cli.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { createKey } from '../support/keys.ts';
import { freshLake, pathsIn } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';

const folder = mkdtempSync(join(tmpdir(), 'lakegate-test-'));
/** The command's temporary folder. Its name would be a pattern and a partition to DuckDB. */
const scratch = join(folder, "it's [a]", 'date=x');

let gateway: Gateway;
let proxy: Awaited<ReturnType<typeof startProxy>>;
let reader: Awaited<ReturnType<typeof createKey>>;

const envOf = (key: string) => ({
  LAKEGATE_URL: gateway.url,
  LAKEGATE_KEY: key,
  TMPDIR: scratch,
  TZ: 'Asia/Tokyo',
});
const admin = (...args: string[]) => lakegate(args, { env: envOf(ADMIN_KEY) });
const query = (...args: string[]) => lakegate(['query', ...args], { env: envOf(reader.key) });
const tableOf = async (stream: string) => (await gateway.json('GET', `/tables/${stream}`)).body;

async function commit(stream: string) {
  const { request } = (await gateway.json('POST', `/compactions/${stream}`)).body;
  const served = async () => (await tableOf(stream)).served;
  await vi.waitUntil(async () => (await served()) === request, { timeout: 60_000, interval: 100 });
}

async function land(stream: string, id: string, json: string) {
  expect((await gateway.ingest(stream, id, json)).status).toBe(201);
  await commit(stream);
}

/** Commits as another engine would. */
async function commitBeside(stream: string, ...actions: object[]) {
  const version = String((await tableOf(stream)).version + 1).padStart(20, '0');
  const lines = Buffer.from(actions.map((action) => `${JSON.stringify(action)}\n`).join(''));
  const path = `tables/${stream}/_delta_log/${version}.json`;
  await gateway.lake.create(path, lines, { contentType: 'application/json' });
}

async function firstAddIn(stream: string) {
  for (const path of await pathsIn(gateway.lake, `tables/${stream}/_delta_log/`)) {
    const lines = String(Buffer.from((await gateway.lake.read(path))?.bytes ?? [])).split('\n');
    const line = lines.find((each) => each.startsWith('{"add"'));
    if (line) return JSON.parse(line).add;
  }
}

beforeAll(async () => {
  mkdirSync(scratch, { recursive: true });
  proxy = await startProxy((await freshLake()).sasUrl);
  gateway = await startGateway({
    sasUrl: proxy.sasUrl,
    files: { 'n.json': '{"type":"object","properties":{"n":{"type":"integer"}}}' },
    config: {
      streams: {
        '*': { query: { enabled: false } },
        'shop/planned': { contract: { file: 'n.json' } },
        'crm/*': { key: 'id', newestBy: 'at', deletedWhen: { '/deleted': true } },
        'shop/stock': { supersede: 'same-name' },
      },
    },
  });
  reader = await createKey(gateway, ['shop/*'], ['read']);
  await land(
    'shop/orders',
    'a',
    '{"n":9007199254740993,"price":12345678901234567890.000000000000000001,"at":"2026-03-14T10:00:00.1234567+01:00","who":{"id":1},"items":[{"sku":"x"}]}'
  );
  await land(
    'shop/orders',
    'b',
    '{"n":"n/a","price":100,"who":{"id":2,"name":"é\\u001b[2J"},"items":[{"qty":2}],"by":{"17":true}}'
  );
  await Promise.all(
    ['shop/people', 'shop/a.b', 'shop/a-b', 'hr/pay', 'pg/settings', 'pg/settings-copy'].map(
      (stream) => land(stream, 'a', JSON.stringify({ id: 2, stream }))
    )
  );
}, 120_000);
afterEach(() => {
  proxy.fault = () => undefined;
  expect(readdirSync(scratch)).toEqual([]);
});
afterAll(async () => {
  await gateway.stop();
  proxy.stop();
  rmSync(folder, { recursive: true });
});

describe('the routes', () => {
  const get = (path: string) => gateway.json('GET', path, undefined, reader.headers);

  it("tell a table's columns, version, files and unfit values, and no credential", async () => {
    const { body } = await get('/tables/shop/orders');
    expect(body).toMatchObject({
      name: 'shop_orders',
      folder: 'tables/shop/orders/',
      state: 'current',
      rows: 2,
      unfit: { n: 1 },
      appendOnly: true,
    });
    expect(body.columns).toContainEqual({ name: 'n', type: 'long', property: 'n' });
    expect(body.files).toHaveLength(body.fileCount);
    expect(JSON.stringify(body)).not.toContain('sig=');
    const { items } = (await get('/tables/shop/orders/versions?limit=1')).body;
    expect(items).toMatchObject([{ version: body.version }]);
    expect((await get('/tables/shop/orders?files=false')).body).not.toHaveProperty('files');
  });

  it("tell the contract's columns before the first version", async () => {
    const { body } = await get('/tables/shop/planned');
    expect(body).not.toHaveProperty('version');
    expect(body.files).toEqual([]);
    expect(body.columns.at(-1)).toEqual({ name: 'n', type: 'long', property: 'n' });
  });

  it('give the newest rows, with long records cut between characters', async () => {
    const lines = Array.from({ length: 30 }, (_, n) => `{"n":${n}}\n`).join('');
    await gateway.ingest('hr/log', 'many', lines, { 'content-type': 'application/x-ndjson' });
    await commit('hr/log');
    await land('hr/log', 'long', JSON.stringify('é'.repeat(2000)));
    expect((await gateway.json('GET', '/tables/hr/log/rows?limit=3')).body.items).toMatchObject([
      { sequence: 31, id: 'long', record: `"${'é'.repeat(999)}`, isCut: true },
      { sequence: 30, record: '{"n":29}', isCut: false },
      { sequence: 29, record: '{"n":28}' },
    ]);
  });

  it('keep a read key to reading, and to its streams', async () => {
    const { items } = (await get('/tables')).body;
    expect(items.map(({ name }: { name: string }) => name)).toEqual(
      'shop_a_b shop_a_b shop_orders shop_people'.split(' ')
    );
    const { files } = await tableOf('hr/pay');
    for (const path of ['', '/rows', '/versions'].map((end) => `/tables/hr/pay${end}`)) {
      expect((await get(path)).status).toBe(403);
    }
    expect((await get(`/objects/${files[0].path}`)).status).toBe(403);
    for (const end of ['rebuilds', 'approvals']) {
      const answer = await gateway.json('POST', `/tables/shop/orders/${end}`, {}, reader.headers);
      expect(answer.status).toBe(403);
    }
  });
});

describe('lakegate query', () => {
  it('prints exact values, and the fields that older files lack', async () => {
    const sql =
      'SELECT n, price, "at", who, items, "by", date - date AS n FROM shop_orders ORDER BY _id';
    expect(await query('--json', sql)).toEqual({
      code: 0,
      stderr: '',
      stdout: `[{"n":9007199254740993,"price":12345678901234567890.000000000000000001,"at":"2026-03-14T09:00:00.123456Z","who":{"id":1,"name":null},"items":[{"sku":"x","qty":null}],"by":null,"n:1":0},
{"n":null,"price":100,"at":null,"who":{"id":2,"name":"é\\u001b[2J"},"items":[{"sku":null,"qty":2}],"by":{"17":true},"n:1":0}]\n`,
    });
  });

  it('prints a table that a terminal does not obey, and fetches only the tables that it reads', async () => {
    const fetched = new Set<string>();
    proxy.fault = ({ method, path }) => {
      if (method === 'GET' && path.endsWith('.parquet')) fetched.add(dirname(path));
    };
    const sql = `CREATE TABLE o AS SELECT who.* FROM Shop_Orders; -- shop_a_b
      SELECT id, name, 'hr_pay' AS shop_a_b FROM o LEFT JOIN shop_people USING (id) ORDER BY id`;
    expect((await query(sql)).stdout.split('\n')).toEqual([
      'id  name      shop_a_b',
      '--  --------  --------',
      ' 1  NULL      hr_pay',
      ' 2  é\\x1b[2J  hr_pay',
      '',
    ]);
    expect([...fetched]).toEqual(['tables/shop/orders', 'tables/shop/people']);
  });

  it('prints valid JSON for no rows and for many', async () => {
    const [none, many] = await Promise.all([
      query('--json', '--table', 'p=shop/planned', 'SELECT n FROM p'),
      query('--json', "SELECT range AS n, 0.0 AS zero, 'nan'::DOUBLE AS nan FROM range(5000)"),
    ]);
    expect(none).toMatchObject({ stdout: '[]\n', stderr: expect.stringContaining('no table yet') });
    expect(JSON.parse(many.stdout)[4999]).toEqual({ n: 4999, zero: 0, nan: 'NaN' });
  });

  it('runs each statement once, and takes a semicolon in quotes or a comment for text', async () => {
    const sql = String.raw`-- From a file.
      CREATE SEQUENCE runs; SELECT nextval('runs'); -- it's; not
      /* /* ; */ ; SELECT nextval('runs'); */
      PIVOT (SELECT id, 'a;''' AS "b;", e'\';' AS c, $x$;$$;$x$ AS d /* ; */ FROM shop_people)
      ON id USING count(*) + currval('runs');`;
    expect(await query('--json', sql)).toMatchObject({
      stderr: '',
      stdout: `[{"b;":"a;'","c":"';","d":";$$;","2":2}]\n`,
    });
  });

  it.each(['show tables;', '/* a */ SHOW ALL TABLES -- b'])(
    'lists the tables for %s',
    async (sql) => {
      expect(JSON.parse((await query('--json', sql)).stdout)).toContainEqual({
        name: 'shop_orders',
        stream: 'shop/orders',
      });
    }
  );

  it("reads a stream's table, not DuckDB's own view of that name", async () => {
    const sql = 'SELECT stream, (SELECT count(*) > 0 FROM pg_type) AS own FROM PG_Settings';
    const { stdout } = await admin('query', '--json', sql);
    expect(stdout).toBe('[{"stream":"pg/settings","own":true}]\n');
  });

  it('prints a field named __proto__', async () => {
    const { stdout } = await query('--json', "SELECT {'__proto__': 1} AS s");
    expect(stdout).toBe('[{"s":{"__proto__":1}}]\n');
  });

  it('does not guess between two streams of one name', async () => {
    expect(await query('FROM shop_a_b')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('shop/a-b and shop/a.b share the table name shop_a_b'),
    });
    const chosen = await query(
      '--json',
      '--table',
      'shop_a_b=shop/a.b',
      'SELECT stream FROM shop_a_b'
    );
    expect(chosen.stdout).toBe('[{"stream":"shop/a.b"}]\n');
  });

  it.each([
    ['FROM hr_pay', /may read no table hr_pay/],
    ['SELECT absent FROM shop_people', /Binder Error.*absent/],
    ['FROM other.shop_people', /Catalog Error/],
    ['FROM "shop/people"', /is the table shop_orders/],
    ['SELECT price * price FROM shop_orders', /Cast each factor/],
    ['SELEC 1', /Parser Error/],
    ['SELECT 1 /* /* */', /comment in the SQL has no/],
    ['/* ; */ ; -- none', /no statement/],
    ["SELECT (CASE WHEN range < 9000 THEN '1' ELSE chr(27) END)::INT FROM range(9999)", /'\\x1b'/],
  ])('explains what is wrong with "%s"', async (sql, message) => {
    expect(await query(sql)).toEqual({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(message),
    });
  });

  it('starts over when a file has gone meanwhile, and gives no answer without it', async () => {
    await land('shop/thin', 'a', '{"n":1}');
    const { path } = (await tableOf('shop/thin')).files[0];
    let reads = 0;
    proxy.fault = (request) => {
      if (request.method === 'GET' && request.path === path) reads++;
    };
    await gateway.lake.remove(path);
    expect(await query('FROM shop_thin')).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('A file of the table is missing'),
    });
    expect(reads).toBe(3);
  });

  it('leaves no copy behind when it is interrupted', async () => {
    const sql = 'SELECT sum(hash(range, id)) FROM shop_people, range(1000000000000)';
    const child = spawn(process.execPath, [CLI, 'query', sql], { env: envOf(reader.key) });
    try {
      const copied = () => readdirSync(scratch, { recursive: true }).join();
      await expect.poll(copied, { timeout: 30_000 }).toContain('0.parquet');
    } finally {
      child.kill('SIGINT');
    }
    expect(await once(child, 'exit')).toEqual([null, 'SIGINT']);
  });

  it('says how to get DuckDB', () => {
    cpSync(dirname(CLI), join(folder, 'cli'), { recursive: true });
    const args = [join(folder, 'cli/lakegate.js'), 'query', 'SELECT 1'];
    const { status, stderr } = spawnSync(process.execPath, args, { env: envOf(reader.key) });
    expect([status, String(stderr)]).toEqual([
      2,
      expect.stringContaining('npm install @duckdb/node-api'),
    ]);
  });
});

describe('lakegate ddl', () => {
  it('takes patterns, and refuses a name that two streams share', async () => {
    const { stdout } = await admin(
      'ddl',
      'shop/o*',
      '*/pay',
      'shop/orders',
      '--dialect',
      'spark',
      '--root',
      '/mnt/'
    );
    expect(stdout.match(/'.*'/g)).toEqual(["'/mnt/tables/shop/orders'", "'/mnt/tables/hr/pay'"]);
    expect((await admin('ddl', 'shop/a.b')).stderr).toContain('share the table name');
    expect((await admin('ddl', 'shop/a.b', '--name', 'dotted')).stdout).toContain('VIEW "dotted"');
    expect((await admin('ddl', 'none/*')).stderr).toContain('No table that this key may read');
  });

  it("prints no recipe that would write to another stream's table", async () => {
    expect(await admin('ddl', 'pg/settings', '--incremental')).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('pg_settings_copy, the table of pg/settings-copy'),
    });
  });

  it('prints a recipe whose copy follows appends, corrections, widening and withdrawal', async () => {
    const root = join(folder, "lake's copy");
    const database = await (await DuckDBInstance.create(':memory:', { threads: '1' })).connect();
    const recipe = (await admin('ddl', 'shop/stock', '--incremental')).stdout;
    const upload = async (name: string, body: string) => {
      const answer = await gateway.fetch(`/files/shop/stock/${name}`, { method: 'PUT', body });
      const { batch } = (await answer.json()) as { batch: string };
      await ended(gateway.lake, batch);
      return batch;
    };
    /** Gives the rows that the recipe changed, and those that the copy then has. */
    const follow = async () => {
      await commit('shop/stock');
      mkdirSync(join(root, 'tables/shop/stock'), { recursive: true });
      for (const { path } of (await tableOf('shop/stock')).files) {
        writeFileSync(join(root, path), (await gateway.lake.read(path))?.bytes ?? '');
      }
      await database.run((await admin('ddl', 'shop/stock', '--snapshot', '--root', root)).stdout);
      const { rowsChanged } = await database.run(recipe);
      const rowsOf = async (name: string) => {
        const sql = `SELECT _sequence, _id, _received, _record FROM ${name} ORDER BY _sequence`;
        return (await database.runAndReadAll(sql)).getRowsJson();
      };
      const rows = await rowsOf('shop_stock_copy');
      expect(rows).toEqual(await rowsOf('shop_stock'));
      expect((await database.run(recipe)).rowsChanged).toBe(0);
      return [rowsChanged, rows.length];
    };
    await gateway.ingest('shop/stock', 'whole', '{"qty":1}');
    await upload('monday.csv', csvRows(1, 5));
    expect(await follow()).toEqual([6, 6]);
    await gateway.ingest('shop/stock', 'part', '{"qty":0.5}');
    expect(await follow()).toEqual([1, 7]);
    const correction = await upload('monday.csv', csvRows(1, 3, 'y'));
    expect(await follow()).toEqual([8, 5]);
    await gateway.json('POST', `/batches/${correction}/withdraw`);
    await expect.poll(async () => (await follow())[1], { timeout: 30_000 }).toBe(2);
    await gateway.ingest('shop/stock', 'last', '{"qty":2}');
    expect(await follow()).toEqual([1, 3]);
    expect((await admin('ddl', 'shop/stock')).stdout).toContain('-- MERGE INTO');
  }, 120_000);
});

describe('lakegate rebuild', () => {
  it('brings back a table that another engine has changed, which is not queried meanwhile', async () => {
    await land('shop/changed', 'a', '{"n":1}');
    const { path } = await firstAddIn('shop/changed');
    await commitBeside('shop/changed', {
      remove: { path, dataChange: true, deletionTimestamp: 1 },
    });
    expect(await query('FROM shop_changed')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('lakegate rebuild shop/changed'),
    });
    expect((await gateway.json('GET', '/compactions/shop/changed')).body).toMatchObject({
      state: 'failing',
      tableState: 'stopped',
      error: { code: 'table_changed' },
    });
    expect(await admin('rebuild', 'shop/changed')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^Rows in tables\/shop\/changed\/ at version \d+: 1\n/),
    });
    expect((await query('--json', 'SELECT n FROM shop_changed')).stdout).toBe('[{"n":1}]\n');
  });

  it('tells the cost of a large rewrite, and waits for approval', async () => {
    await land('hr/large', 'a', '{"n":1}');
    expect((await admin('rebuild', 'hr/large', '--approve')).stderr).toContain('awaits approval');
    const add = { ...(await firstAddIn('hr/large')), dataChange: false };
    await commitBeside('hr/large', { add: { ...add, size: 11e9 } });
    expect(await admin('rebuild', 'hr/large')).toMatchObject({
      code: 3,
      stderr: expect.stringMatching(/11\.0 GB .* dollars\.\n.*rebuild hr\/large --approve/),
    });
    await commitBeside('hr/large', { add });
    expect(await admin('rebuild', 'hr/large', '--approve')).toMatchObject({ code: 0 });
    expect(await tableOf('hr/large')).toMatchObject({ state: 'current', rows: 1 });
  });
});

describe('the current state', () => {
  const rowsOf = async (...args: string[]) =>
    JSON.parse((await admin('query', '--json', ...args)).stdout);

  it('is a view in query and ddl, whose name no table may take unnoticed', async () => {
    const records = [
      '{"id":1,"at":2}',
      '{"id":1,"at":1}',
      '{"id":2,"at":1}',
      '{"id":2,"deleted":true}',
    ];
    for (const [n, json] of records.entries()) await land('crm/people', `p${n}`, json);
    const expected = [{ id: 1, at: 2 }];
    expect(await rowsOf('SELECT id, "at" FROM crm_people_current')).toEqual(expected);
    expect(await rowsOf('SHOW TABLES')).toContainEqual({
      name: 'crm_people_current',
      stream: 'crm/people',
    });
    expect((await admin('ddl', 'crm/people')).stdout).toContain('VIEW "crm_people_current"');
    expect((await admin('ddl', 'crm/people', '--materialize')).stdout).toContain(
      'MERGE INTO "crm_people_current_copy"'
    );
    expect((await query('FROM shop_people_current')).stderr).toContain('has no key');
    expect((await admin('ddl', 'shop/people', '--materialize')).stderr).toContain('has no key');

    await land('crm/people-current', 'a', '{"id":9,"at":9}');
    expect((await admin('query', 'FROM crm_people_current')).stderr).toContain(
      'share the table name'
    );
    expect((await admin('ddl', 'crm/people')).stderr).toContain('another --name');
    expect(await rowsOf('--table', 'p=crm/people', 'SELECT id, "at" FROM p_current')).toEqual(
      expected
    );
  }, 120_000);
});
