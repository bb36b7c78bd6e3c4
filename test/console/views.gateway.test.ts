import type { Browser } from 'playwright-core';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { ended } from '../support/batches.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { bearer } from '../support/keys.ts';
import { registerSchema } from '../support/registry.ts';
import { hasChromium, launch, openConsole, type Tab } from './browser.ts';
import { HOSTILE, ORDER, seed } from './seed.ts';

describe.skipIf(!hasChromium)("the console's views", () => {
  let gateway: Gateway;
  let browser: Browser;
  let tab: Tab;
  let seeded: Awaited<ReturnType<typeof seed>>;
  const texts = (selector: string) => tab.main.locator(selector).allTextContents();
  const shows = (selector: string) => expect.poll(() => texts(selector), { timeout: 30_000 });

  beforeAll(async () => {
    const contract = { file: 'stock.yaml', mode: 'observe' };
    const config = {
      streams: {
        'shop/orders': { key: 'id' },
        'erp/*': { contract },
        'app/clicks': { key: 'user', events: { id: '/id' } },
        'vendor/stock': { supersede: true },
      },
    };
    const files = {
      'stock.yaml': 'properties: { id: { $ref: id.json } }',
      'id.json': '{"maximum":9007199254740993}',
    };
    [gateway, browser] = await Promise.all([startGateway({ config, files }), launch()]);
    seeded = await seed(gateway);
    tab = await openConsole(browser, gateway.url, ADMIN_KEY);
    await tab.signIn();
  });
  afterEach(() => expect(tab.faults).toEqual([]));
  afterAll(() => Promise.all([browser?.close(), gateway?.stop()]));

  test('a payload is found by its id, and shown exactly as it is stored', async () => {
    await tab.visit('payloads', { stream: 'shop/orders' });
    await tab.page.getByLabel('Find by id').fill('order:2');
    await shows('tbody a').toEqual(['order:2']);
    await tab.follow('order:2');
    await tab.sees('0.1000000000000000055511');
    const stored = await (await gateway.fetch('/objects/raw/shop/orders/order~3A2.json')).text();
    expect((await texts('.line')).join('\n')).toBe(stored.trimEnd());
    const [saved] = await Promise.all([tab.page.waitForEvent('download'), tab.click('Download')]);
    expect(Buffer.concat(await (await saved.createReadStream()).toArray()).toString()).toBe(stored);
  });

  test('an event is found by its id, in its segment and in its history', async () => {
    const first = '{"id":"<b>a/é","n":9007199254740993,"user":"u"}';
    const body = `${first}\n{"id":"b","n":0.1000000000000000055511,"user":"u"}`;
    const headers = { 'content-type': 'application/x-ndjson' };
    await gateway.fetch('/events/app/clicks', { method: 'POST', headers, body });
    await tab.visit('payloads', { stream: 'app/clicks' });
    await tab.sees('2 events');
    await tab.page.getByLabel('Find by id').fill('<b>a');
    await tab.sees('No id starts like this');
    await tab.page.getByLabel('Find by id').fill('<b>a/é');
    await shows('tbody a').toEqual(['<b>a/é']);
    await tab.follow('<b>a/é');
    await shows('.line').toEqual([first]);
    await tab.follow('events/1-0-000000000001.ndjson.gz');
    await shows('tbody a').toEqual(['<b>a/é', 'b']);

    await tab.visit('history', { stream: 'app/clicks', key: 'u' });
    await shows('ins mark').toContain('0.1000000000000000055511');
    await tab.follow('b');
    await tab.sees('Segment');
  });

  test('two payloads are compared, with their numbers exact', async () => {
    await tab.visit('payloads', { stream: 'shop/orders' });
    await tab.page.getByLabel('Compare order:1').check();
    await tab.page.getByLabel('Compare order:2').check();
    await tab.follow('Compare');
    await shows('del mark').toEqual(['paid', '19.9']);
    await shows('ins mark').toEqual(['shipped', '0.1000000000000000055511']);
    await tab.click('Changes');
    await shows('td code').toEqual(['/status', '"shipped"', '/total', '0.1000000000000000055511']);
  });

  test("an entity's history shows what changed", async () => {
    const versions = async () =>
      (await gateway.json('GET', '/history/shop/orders?key=9007199254740993')).body;
    await expect
      .poll(versions, { timeout: 30_000, interval: 500 })
      .toMatchObject({ versions: [{}, {}] });
    await tab.visit('history', { stream: 'shop/orders', key: '9007199254740993' });
    await shows('tbody a').toEqual(['order:1', 'order:2']);
    await shows('ins mark').toContain('shipped');
  });

  test('hostile ids and payloads stay text', async () => {
    await tab.visit('payloads', { stream: 'web/forms', id: HOSTILE });
    await tab.follow(HOSTILE);
    await shows('h1').toEqual([HOSTILE]);
    await shows('.line .name').toEqual([JSON.stringify(HOSTILE)]);
    expect(await tab.main.locator('.hidden-sign').getAttribute('data-code')).toBe('U+202E');
    expect(await tab.main.locator('img, script').count()).toBe(0);
    await tab.visit('entry', { path: seeded.refused.hostile });
    await shows('.line').toEqual([`{"${HOSTILE}`]);
    expect(await tab.main.locator('img, script').count()).toBe(0);
  });

  test.each([
    ['contract', ['-5', '"two"'], '/items/1/qty must be integer'],
    ['packed', ['-5', '"two"'], '/total must be at least 0'],
    ['syntax', ['o'], 'Expected a value'],
    ['yaml', ['many'], '/items/0/qty must be integer'],
    ['ndjson', ['-3'], '/total must be at least 0'],
    ['csv', ['"B', 'D,-4'], '/price must be at least 0'],
  ])('quarantine shows the reason at its place: %s', async (kind, marked, note) => {
    await tab.visit('entry', { path: seeded.refused[kind] });
    await shows('.line mark').toEqual(marked);
    expect((await texts('.note')).join()).toContain(note);
  });

  test('an entry is replayed once its contract allows it', async () => {
    await tab.visit('quarantine', { stream: 'shop/refunds' });
    await tab.follow('refund:1');
    await tab.click('Replay');
    await tab.sees('Still refused');
    await registerSchema(gateway, 'shop.refunds-value', { type: 'object' });
    await tab.follow('Quarantine');
    await tab.click('Replay…');
    await tab.click('Dry run');
    await tab.sees('nothing was written');
    await shows('dialog dd').toEqual(['1', '0', '0']);
    expect(await gateway.lake.head('raw/shop/refunds/refund~3A1.json')).toBeUndefined();
    await tab.click('Replay');
    await tab.sees('The replay has finished');
    await tab.click('Close');
    await tab.sees('Nothing is waiting');
    expect(await gateway.lake.head('raw/shop/refunds/refund~3A1.json')).toBeDefined();
  });

  test("a contract's versions are compared, and a candidate is tried and registered", async () => {
    await tab.visit('contracts');
    await tab.follow('shop.orders-value');
    await tab.sees('BACKWARD');
    await tab.click('Changes');
    await shows('ins').toEqual([expect.stringContaining('"total"')]);
    await tab.click('Try a candidate');
    const check = async (schema: object) => {
      await tab.page.getByLabel('Candidate schema').fill(JSON.stringify(schema));
      await tab.click('Check compatibility');
    };
    await check({ ...ORDER, required: ['id', 'total', 'note'] });
    await tab.sees('Not compatible');
    const witness = (await texts('figure pre'))[0];
    expect((await gateway.ingest('shop/orders', 'witness', witness)).status).toBe(201);
    expect(JSON.parse(witness)).not.toHaveProperty('note');
    await check({ ...ORDER, description: 'An order' });
    await tab.click('Register…');
    await tab.click('Register');
    await shows('.titles span').toEqual(['Version 2', 'Version 3']);
  });

  test('a contract from a file is shown with its streams and the files that it refers to', async () => {
    await tab.visit('contracts');
    await tab.follow('stock.yaml');
    await tab.sees('"$ref"');
    await shows('dd .item').toEqual(['erp/* only observed']);
    await tab.page.getByLabel('File', { exact: true }).selectOption({ index: 1 });
    await tab.sees('9007199254740993');
  });

  test('Protobuf versions are compared by lines', async () => {
    for (const fields of ['', '  string note = 2;\n']) {
      const schema = `syntax = "proto3";\nmessage M {\n  int32 id = 1;\n${fields}}\n`;
      await registerSchema(gateway, 'lib/m.proto', schema, { schemaType: 'PROTOBUF' });
    }
    await tab.visit('contract', { subject: 'lib/m.proto', tab: 'changes' });
    await shows('ins').toEqual(['  string note = 2;']);
  });

  test('a batch shows its counts and its rejected rows, and can be replayed', async () => {
    await tab.visit('batches');
    await tab.follow('prices.csv');
    await shows('.totals dd').toEqual(['done', '200', '199', '1']);
    await tab.sees('S-41,-1');
    await tab.click('Replay rejected rows');
    await tab.page.getByRole('link', { name: seeded.batch, exact: true }).waitFor();
  });

  test('a corrected file shows the rows that it changed', async () => {
    const put = async (rows: string) => {
      const answer = await gateway.fetch('/files/vendor/stock/stock.ndjson', {
        method: 'PUT',
        body: rows,
      });
      return (await ended(gateway.lake, (await answer.json()).batch)).id;
    };
    await put('{"sku":"A","n":1}\n{"sku":"B","n":2}\n');
    await tab.visit('batch', {
      id: await put('{"sku":"A","n":9007199254740993}\n{"sku":"B","n":2}\n'),
    });
    await tab.follow('Compare the rows');
    await tab.sees('Which fields identify a row?');
    await tab.page.getByLabel('Key fields').fill('sku ');
    await shows('td code').toEqual(['A', '/n', '9007199254740993']);
  });

  test('a key is created, rotated and revoked', async () => {
    const self = (key: string) => gateway.json('GET', '/keys/self', undefined, bearer(key));
    const secret = async () => {
      const text = (await tab.page.locator('.secret code').textContent()) as string;
      await tab.click('Done');
      return text;
    };
    await tab.visit('keys');
    await tab.click('New key');
    await tab.page.getByLabel('Name').fill('till');
    await tab.page.getByLabel('Streams').fill('shop/*, web/forms');
    await tab.click('Create');
    const first = await secret();
    expect((await self(first)).body).toMatchObject({
      streams: ['shop/*', 'web/forms'],
      rights: ['write'],
    });
    await tab.click('Rotate');
    await tab.page.getByRole('dialog').getByRole('button', { name: 'Rotate' }).click();
    const second = await secret();
    expect([(await self(first)).status, (await self(second)).status]).toEqual([401, 200]);
    await tab.click('Revoke');
    await tab.page.getByRole('dialog').getByRole('button', { name: 'Revoke' }).click();
    await tab.sees('No keys yet');
    expect((await self(second)).status).toBe(401);
  });

  test('the playground shows real differences alone, and a fault at its place', async () => {
    await tab.visit('playground');
    await tab.sees('1 real difference');
    await tab.page.getByLabel('Format of B').selectOption('YAML');
    await tab.page.getByLabel('Payload A').fill('{"b":1.0,"a":12345678901234567890}');
    await tab.page.getByLabel('Payload B').fill('a: 12345678901234567890\nb: 1\n');
    await tab.sees('No real difference');
    const [a, b] = await texts('.copyable code');
    expect(a).toMatch(/^sha256:/);
    expect(a).toBe(b);
    await tab.page.getByLabel('Payload A').fill('{"a": ?}');
    await shows('.faulty mark').toEqual(['?']);
  });

  test("the status has the credential's expiry, and the reference every route", async () => {
    await tab.visit('status');
    await tab.sees(/Expires on \d{4}/);
    await tab.visit('api', { route: 'POST /keys' });
    await tab.sees('The secret, shown this once');
    const { paths } = (await gateway.json('GET', '/openapi.json')).body;
    expect(await texts('.route')).toHaveLength(Object.values(paths).flatMap(Object.keys).length);
  });

  test('the charts count what was sent, and answer to the arrow keys', async () => {
    const counted = async () => {
      const { series } = (await gateway.json('GET', '/metrics?stream=web/forms')).body;
      return series[0]?.points.reduce((sum, point) => sum + point.created + point.quarantined, 0);
    };
    await expect.poll(counted, { timeout: 60_000, interval: 500 }).toBe(2);
    await tab.visit('streams');
    await tab.follow('web/forms');
    await shows('.totals dd').toEqual(['1 50%', '0 ', '1 50%', '0 ']);
    const chart = tab.page.getByRole('slider', { name: 'Outcomes by hour' });
    await chart.press('Home');
    await chart.press('ArrowRight');
    expect(await chart.getAttribute('aria-valuenow')).toBe('1');
    expect(await chart.getAttribute('aria-valuetext')).toContain('created 0');
    await tab.sees('Latency in milliseconds');
  });

  test('a failure is explained, and can be tried again', async () => {
    await tab.visit('payload', { path: 'raw/shop/orders/absent.json' });
    await tab.sees('No object has this path');
    await gateway.ingest('shop/orders', 'absent', '{"id":404,"total":1}');
    await tab.click('Try again');
    await shows('.line .literal').toEqual(['404', '1']);
    await tab.visit('constructor');
    await tab.sees('There is no such page');
  });
});
