import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { build } from 'esbuild';
import type { Browser } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { hasChromium, launch } from '../console/browser.ts';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { createKey } from '../support/keys.ts';
import { eventsOf, traceOf } from './support.ts';

describe.skipIf(!hasChromium)("Segment's browser SDK", () => {
  let gateway: Gateway;
  let browser: Browser;
  let site: Server;
  let origin: string;

  beforeAll(async () => {
    const contents =
      "window.AnalyticsBrowser = require('@segment/analytics-next').AnalyticsBrowser";
    const bundling = build({ stdin: { contents, resolveDir: '.' }, bundle: true, write: false });
    // No name resolves but the loopback's. Intercepting requests would skip the browser's preflights.
    const offline = '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost';
    [gateway, browser] = await Promise.all([
      startGateway(),
      launch([offline, '--no-proxy-server']),
    ]);
    const script = (await bundling).outputFiles[0].text;
    site = createServer(({ url }, response) => {
      response.setHeader('content-type', url === '/sdk.js' ? 'text/javascript' : 'text/html');
      response.end(
        url === '/sdk.js' ? script : '<title>Shop</title><script src="/sdk.js"></script>'
      );
    }).listen(0, '127.0.0.1');
    await once(site, 'listening');
    origin = `http://127.0.0.1:${site.address().port}`;
  });
  afterAll(() => Promise.all([browser?.close(), gateway?.stop(), site?.close()]));

  async function visit(source: string, options = {}, at = origin) {
    const { key } = await createKey(gateway, [`${source}/*`], ['write'], { origins: [origin] });
    const context = await browser.newContext();
    const hosts = new Set<string>();
    context.on('request', (request) => hosts.add(new URL(request.url()).origin));
    onTestFinished(async () => {
      await context.close();
      expect([...hosts]).toEqual([at, gateway.url]);
    });
    const page = await context.newPage();
    await page.goto(at);
    const settings = JSON.stringify([{ writeKey: key, cdnURL: gateway.url }, options]);
    await page.evaluate(
      `window.analytics = AnalyticsBrowser.load(...${settings}); analytics.then(() => {})`
    );
    return { page, key };
  }

  test('sends each call with only a URL and a key', async () => {
    const { page, key } = await visit('site');
    await page.evaluate(`(async () => {
      await analytics.identify('u', { plan: 'pro' });
      await analytics.page();
      await analytics.screen('Start');
      await analytics.track('Paid', { total: 1.5 });
      await analytics.group('g');
      await analytics.alias('v');
    })()`);
    for (const type of ['identify', 'page', 'screen', 'track', 'group', 'alias']) {
      const expected = [{ type, context: { page: { title: 'Shop' } } }];
      await expect.poll(() => eventsOf(gateway, `site/${type}`)).toMatchObject(expected);
    }
    expect(await traceOf(gateway, 'site')).not.toMatch(new RegExp(`${key}|"writeKey`));
  });

  test('sends batches, and the last one as the page is left', async () => {
    const deliveryStrategy = { strategy: 'batching', config: { size: 3, timeout: 600_000 } };
    const { page, key } = await visit('batched', {
      integrations: { 'Segment.io': { deliveryStrategy } },
    });
    const names = async () =>
      (await eventsOf(gateway, 'batched/track')).map(({ event }) => event).sort();
    const track = (events) =>
      page.evaluate(`Promise.all([...'${events}'].map((e) => analytics.track(e))).then(() => {})`);
    await track('abc');
    await expect.poll(names).toEqual([...'abc']);
    await track('d');
    await page.goto(`${origin}/next`);
    await expect.poll(names).toEqual([...'abcd']);
    expect(await traceOf(gateway, 'batched')).not.toContain(key);
  });

  test('a retry after a lost answer is a duplicate, though the visitor has signed in since', async () => {
    const { page } = await visit('retried');
    await page.evaluate(`(() => {
      const send = window.fetch;
      window.bodies = [];
      window.fetch = async (url, request) => {
        const response = await send(url, request);
        if (bodies.push(request.body) > 1) return response;
        (await analytics.user()).id('u');
        throw new TypeError('The answer was lost');
      };
      analytics.track('Paid');
    })()`);
    await page.waitForFunction('bodies.length === 2');
    const [first, second] = await page.evaluate('bodies');
    expect([first, second].map((body) => JSON.parse(body).userId)).toEqual([null, 'u']);
    expect(await eventsOf(gateway, 'retried/track')).toHaveLength(1);
    expect((await gateway.lake.list('quarantine/retried/')).items).toEqual([]);
  });

  test('lands nothing from a page of another origin', async () => {
    const { page } = await visit('copied', {}, origin.replace('127.0.0.1', 'localhost'));
    const answer = page.waitForResponse((each) => each.request().method() === 'POST');
    await page.evaluate("void analytics.track('Paid')");
    expect((await answer).status()).toBe(403);
    expect(await eventsOf(gateway, 'copied/track')).toEqual([]);
  });
});
