import type { Browser } from 'playwright-core';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { createKey } from '../support/keys.ts';
import { hasChromium, launch, openConsole, type Tab } from './browser.ts';

describe.skipIf(!hasChromium)('tables in the console', () => {
  let gateway: Gateway;
  let browser: Browser;
  let tab: Tab;
  const fact = (name: string) => tab.main.locator(`dt:text-is("${name}") + dd`).textContent();
  const cellsOf = (text: string) =>
    tab.main.locator('tbody tr', { hasText: text }).first().locator('td').allTextContents();

  beforeAll(async () => {
    const config = { streams: { 'shop/orders': { query: { enabled: false } } } };
    [gateway, browser] = await Promise.all([startGateway({ config }), launch()]);
    const lines = [
      '{"total":19.9,"customer":{"age":41,"tags":["new"]}}',
      '{"total":5,"customer":{"age":30}}',
      '{"big number":9007199254740993,"customer":{"age":"<img src=x onerror=alert(1)>"}}',
    ];
    await gateway.ingest('shop/orders', 'first', lines.join('\n'), {
      'content-type': 'application/x-ndjson',
    });
    tab = await openConsole(browser, gateway.url, ADMIN_KEY);
    await tab.signIn();
  });
  afterEach(() => expect(tab.faults).toEqual([]));
  afterAll(() => Promise.all([browser?.close(), gateway?.stop()]));

  test('commits on request, and then shows the columns and their unfit values', async () => {
    await tab.visit('stream', { stream: 'shop/orders' });
    await tab.follow('Table');
    await tab.click('Commit now');
    await tab.sees('customer.age');
    expect(await cellsOf('customer.age')).toEqual(['customer.age', 'long', 'age', '1']);
    expect(await cellsOf('customer.tags')).toContain('list of string');
    expect(await cellsOf('big_number')).toContain('big number');
    expect([await fact('Rows'), await fact('Unfit values')]).toEqual(['3', '1']);
  });

  test('shows the newest rows as text, the versions and a statement for each engine', async () => {
    await tab.visit('tables');
    await tab.follow('shop_orders');
    await tab.click('Newest rows');
    await tab.sees('9007199254740993');
    expect(await tab.main.locator('tbody tr').first().textContent()).toContain('<img src=x');
    await tab.click('Versions');
    await tab.sees('Rows written');
    expect(await tab.main.locator('tbody td').first().textContent()).toBe(await fact('Version'));
    await tab.click('Connect');
    await tab.sees('delta_scan');
    await tab.click('Trino');
    await tab.sees('register_table');
  });

  test('rebuilds after asking, and the open list of versions follows', async () => {
    await tab.click('Versions');
    const next = Number(await fact('Version')) + 1;
    await tab.click('Rebuild');
    await tab.click('Rebuild it');
    await tab.main.locator(`tbody td:first-child:text-is("${next}")`).waitFor();
  });

  test('offers a read key no action', async () => {
    const { key } = await createKey(gateway, ['shop/*'], ['read']);
    const reader = await openConsole(browser, gateway.url, key);
    await reader.signIn('#/table?stream=shop/orders');
    await reader.sees('customer.age');
    expect(await reader.main.getByRole('button', { name: /Rebuild|Commit/ }).count()).toBe(0);
  });
});
