// Holds, withdrawals and restorations as users meet them: by HTTP, the command and the console.

import { afterAll, beforeAll, expect, test } from 'vitest';
import { hasChromium, launch, openConsole } from '../console/browser.ts';
import { csvRows, ended } from '../support/batches.ts';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { createKey } from '../support/keys.ts';
import { query } from '../tables/duckdb.ts';

const NAME = 'sales-2027-01-03.csv';

let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway();
});
afterAll(() => gateway.stop());

const cli = (...args: string[]) =>
  lakegate([...args, '--url', gateway.url], { env: { LAKEGATE_KEY: ADMIN_KEY } });

async function put(stream: string, body: string, headers?) {
  const init = { method: 'PUT', body, ...(headers && { headers }) };
  const { batch } = await (await gateway.fetch(`/files/${stream}/${NAME}`, init)).json();
  return (await ended(gateway.lake, batch)).id;
}

async function rowsInTable(stream: string) {
  await cli('compact', stream);
  return (await query(gateway.lake, 'SELECT count(*)::INT AS n FROM t', stream))[0].n;
}

test('the command decides, withdraws and restores, and the table follows', async () => {
  const stream = 'shop/sales';
  const first = await put(stream, csvRows(1, 500));
  const late = await put(stream, csvRows(501, 3));
  const shown = await cli('batch', 'show', late, '--wait');
  expect(shown.code).toBe(3);
  expect(shown.stdout).toContain(`lakegate batch replace ${late}`);
  expect((await cli('batch', 'list', stream, '--held')).stdout).toMatch(/^\S+ {2}held .*\n$/);
  expect(await rowsInTable(stream)).toBe(500);

  expect((await cli('batch', 'replace', late)).stdout).toContain(`supersedes: ${first}`);
  expect(await rowsInTable(stream)).toBe(3);
  expect((await cli('batch', 'restore', first)).stderr).toContain('--replace or --add');
  expect((await cli('batch', 'restore', first, '--add')).code).toBe(0);
  expect(await rowsInTable(stream)).toBe(503);
  expect((await cli('batch', 'withdraw', late)).code).toBe(0);
  expect(await rowsInTable(stream)).toBe(500);
  expect((await cli('reconcile', stream)).code).toBe(0);
});

test("a partner decides on its own batch, and cannot remove another's rows", async () => {
  const stream = 'shop/partners';
  const [north, south] = [
    await createKey(gateway, [stream], ['write'], { name: 'north' }),
    await createKey(gateway, [stream], ['write'], { name: 'south' }),
  ];
  const first = await put(stream, csvRows(1, 50), north.headers);
  const held = await put(stream, csvRows(1, 51), south.headers);
  const status = async (path: string, { headers }) =>
    (await gateway.json('POST', `/batches/${path}`, undefined, headers)).status;
  expect(await status(`${held}/add`, north)).toBe(403);
  expect(await status(`${held}/replace`, south)).toBe(404);
  expect(await status(`${first}/withdraw`, south)).toBe(403);
  expect(await status(`${held}/discard`, south)).toBe(202);
  expect(await status(`${held}/add`, south)).toBe(409);
  expect(await status(`${first}/withdraw`, north)).toBe(202);
  expect(await status(`${first}/restore`, north)).toBe(403);
});

test.skipIf(!hasChromium)('the console does the same with a click', async () => {
  const stream = 'shop/clicks';
  const first = await put(stream, csvRows(1, 20));
  const late = await put(stream, csvRows(21, 3));
  const browser = await launch();
  try {
    const tab = await openConsole(browser, gateway.url, ADMIN_KEY);
    const state = () => expect.poll(() => tab.main.locator('.totals dd').first().textContent());
    await tab.signIn(`#/batches?stream=${stream}`);
    await tab.sees('Held until someone decides');
    await tab.visit('batch', { id: late });
    await tab.sees('came under the same dated name');
    await tab.click('Replace the earlier batch');
    await state().toBe('done');

    await tab.follow(first);
    await tab.click('Restore');
    await tab.click('Replace the other');
    await tab.sees('Restores');
    await state().toBe('done');
    expect(await rowsInTable(stream)).toBe(20);
    await tab.click('Withdraw');
    await tab.click('Withdraw its rows');
    await state().toBe('withdrawal');
    expect(await rowsInTable(stream)).toBe(0);
    expect(tab.faults).toEqual([]);
  } finally {
    await browser.close();
  }
});
