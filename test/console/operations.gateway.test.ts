import type { Browser } from 'playwright-core';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { hasChromium, launch, openConsole, type Tab } from './browser.ts';
import { serve } from './seed.ts';

const PATIENTLY = { timeout: 60_000, interval: 300 };

describe.skipIf(!hasChromium)('pulls, deliveries and large data in the console', () => {
  let gateway: Gateway;
  let browser: Browser;
  let tab: Tab;
  let partner: Awaited<ReturnType<typeof serve>>;
  const statuses = { '/orders': 404, '/hook': 500 };

  beforeAll(async () => {
    partner = await serve((path) => [
      statuses[path],
      'application/json',
      '{"items":[{"id":1},{"id":2}]}',
    ]);
    const hook = {
      type: 'webhook',
      url: `${partner.origin}/hook`,
      secrets: ['HOOK'],
      retrySeconds: [0, 0, 0],
    };
    const config = {
      pulls: {
        orders: {
          stream: 'partner/orders',
          url: `${partner.origin}/orders`,
          records: '/items',
          retrySeconds: 0,
        },
      },
      sinks: { hook },
      streams: { 'shop/orders': { deliver: ['hook'] } },
    };
    const env = { HOOK: `whsec_${Buffer.alloc(32, 7).toString('base64')}` };
    [gateway, browser] = await Promise.all([startGateway({ config, env }), launch()]);
    await gateway.ingest('shop/orders', 'first', '{}');
    tab = await openConsole(browser, gateway.url, ADMIN_KEY);
    await tab.signIn();
  });
  afterEach(() => expect(tab.faults).toEqual([]));
  afterAll(() => Promise.all([browser?.close(), gateway?.stop(), partner?.stop()]));

  test('a pull is run, fails, and is run again from its dead letter', async () => {
    await tab.visit('pulls');
    await tab.follow('orders');
    await tab.sees('It has not run yet');
    await tab.click('Run now');
    await tab.sees(/^failed$/);
    statuses['/orders'] = 200;
    await tab.click('Dead letters');
    await tab.click('Run again');
    await tab.sees(/^done$/);
    expect(
      await tab.main.locator('tbody tr').first().locator('.number').allTextContents()
    ).toContain('2');
  });

  test('a pull is paused and resumed', async () => {
    const paused = async () => (await gateway.json('GET', '/pulls')).body.items[0].paused;
    await tab.visit('pulls');
    await tab.follow('orders');
    await tab.click('Pause');
    await tab.sees(/^paused$/);
    expect(await paused()).toMatchObject({ by: 'admin' });
    await tab.visit('pulls');
    await tab.sees(/^paused$/);
    await tab.follow('orders');
    await tab.click('Resume');
    await tab.sees('Run now');
    expect(await paused()).toBeUndefined();
  });

  test('a long stream is read a page at a time, and an id is found in one request', async () => {
    const ids = Array.from({ length: 120 }, (_, index) => `e:${1000 + index}`);
    await Promise.all(
      ids.map((id) =>
        gateway.lake.create(`raw/web/events/${id.replace(':', '~3A')}.json`, Buffer.from('1\n'), {
          contentType: 'application/json',
          metadata: { id },
        })
      )
    );
    const listings: string[] = [];
    tab.page.on(
      'request',
      (request) => request.url().includes('/objects?') && listings.push(request.url())
    );
    const shown = () => expect.poll(() => tab.main.locator('tbody a').allTextContents(), PATIENTLY);
    await tab.visit('payloads', { stream: 'web/events' });
    await shown().toEqual(ids.slice(0, 50));
    await tab.click('Next');
    await shown().toEqual(ids.slice(50, 100));
    await tab.click('Previous');
    await shown().toEqual(ids.slice(0, 50));
    await tab.page.getByLabel('Find by id').fill('e:1119');
    await shown().toEqual(['e:1119']);
    expect(listings).toHaveLength(4);
  });

  test('a payload of 25 MiB is shown a page at a time, and searched whole', async () => {
    const path = 'raw/web/dumps/large.json';
    const text = `[\n${'  123456789012345678901,\n'.repeat(2 ** 20)}  "needle"\n]\n`;
    await gateway.lake.create(path, Buffer.from(text), { contentType: 'application/json' });
    await tab.visit('payload', { path });
    await tab.sees('Page 1 of 2,622');
    expect(await tab.main.locator('.line').count()).toBe(400);
    const marked = () =>
      expect.poll(() => tab.main.locator('.line:has(mark)').getAttribute('data-line'), PATIENTLY);
    await tab.page.getByLabel('Find in the whole text').fill('needle');
    await tab.click('Find next');
    await marked().toBe(String(2 ** 20 + 2));
    await tab.page.getByLabel('Line').fill('500000');
    await tab.click('Go');
    await marked().toBe('500000');
  });

  test('dead letters are listed, sent again and discarded', async () => {
    const letters = () =>
      expect.poll(
        async () =>
          (await gateway.json('GET', '/deliveries/shop/orders')).body.items[0].deadLetters,
        PATIENTLY
      );
    await letters().toBe(1);
    await tab.visit('deliveries');
    await tab.follow('hook');
    await tab.sees('raw/shop/orders/first.json');
    await tab.click('Discard');
    await tab.page.getByRole('dialog').getByRole('button', { name: 'Discard' }).click();
    await tab.sees('No dead letters');
    await gateway.ingest('shop/orders', 'second', '{}');
    await tab.sees('raw/shop/orders/second.json');
    statuses['/hook'] = 200;
    await tab.click('Resend');
    await tab.sees('1 letter will be sent again');
    await letters().toBe(0);
  });
});
