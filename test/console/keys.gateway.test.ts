import { EventEmitter, once } from 'node:events';
import type { Browser } from 'playwright-core';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { bearer, createKey } from '../support/keys.ts';
import { hasChromium, launch, openConsole, type Tab } from './browser.ts';

describe.skipIf(!hasChromium)('keys in the console', () => {
  let gateway: Gateway;
  let browser: Browser;
  let tab: Tab;
  beforeAll(async () => {
    [gateway, browser] = await Promise.all([startGateway(), launch()]);
  });
  afterEach(async () => {
    expect(tab.faults).toEqual([]);
    await tab.close();
  });
  afterAll(() => Promise.all([browser?.close(), gateway?.stop()]));

  const open = async (key = ADMIN_KEY) => {
    tab = await openConsole(browser, gateway.url, key);
    await tab.signIn('#/keys');
    return tab.page;
  };
  const begin = (action: string, id: string) =>
    tab.page.getByRole('row').filter({ hasText: id }).getByText(action).click();
  const confirm = (name: string) =>
    tab.page.getByRole('dialog').getByRole('button', { name }).click();
  const secret = () => tab.page.locator('.secret code:visible').textContent();
  const self = (key: string) => gateway.json('GET', '/keys/self', undefined, bearer(key));

  /** The gateway acts at once, and its answer to the page waits for `release`. */
  async function holdAnswer() {
    const events = new EventEmitter();
    const [acted, released] = [once(events, 'acted'), once(events, 'released')];
    await tab.page.route(/\/(keys|rotate)$/, async (route) => {
      const response = await route.fetch();
      events.emit('acted');
      await released;
      await route.fulfill({ response });
    });
    return { acted, release: () => events.emit('released') };
  }

  test('rotating your own key shows the secret, and the session goes on with it', async () => {
    const own = await createKey(gateway, ['own/*'], ['admin']);
    tab = await openConsole(browser, gateway.url, own.key);
    const { page } = tab;
    await page.goto(`${gateway.url}/console#/keys`);
    await page.getByLabel('Keep it').check();
    await page.getByLabel('Key', { exact: true }).fill(own.key);
    await page.keyboard.press('Enter');
    await begin('Rotate', own.id);
    const reloaded = page.waitForResponse(/\/keys\?/);
    await confirm('Rotate');
    expect((await reloaded).status()).toBe(200);
    expect((await self(await secret())).body.id).toBe(own.id);
    expect((await self(own.key)).status).toBe(401);
    await tab.click('Done');
    await page.reload();
    await tab.sees(own.id);
  });

  test('origins make a publishable key', async () => {
    const page = await open();
    await tab.click('New key');
    await page.getByLabel('Name').fill('website');
    await page.getByLabel('Streams').fill('site/*');
    await page.getByLabel('Origins').fill('https://a.example.com, https://b.example.com');
    await page.getByLabel('Requests a minute').fill('90');
    await confirm('Create');
    expect((await self(await secret())).body.detail).toContain('publishable');
    await tab.click('Done');
    await tab.sees('https://a.example.com, https://b.example.com');
    const { items } = (await gateway.json('GET', '/keys')).body;
    expect(items.find(({ name }) => name === 'website').rateLimit).toBe(90);
  });

  test.each(['Create', 'Rotate'])('nothing pressed loses the secret of a slow %s', async (verb) => {
    const { id } = await createKey(gateway, ['shop/*'], ['write']);
    const page = await open();
    if (verb === 'Rotate') await begin('Rotate', id);
    else {
      await tab.click('New key');
      await page.getByLabel('Name').fill('slow');
      await page.getByLabel('Streams').fill('shop/*');
    }
    const { acted, release } = await holdAnswer();
    await confirm(verb);
    await acted;
    await page.keyboard.press('Enter');
    await page.getByRole('button', { name: 'Cancel' }).click({ force: true });
    for (const key of ['Escape', 'Escape', 'Escape']) await page.keyboard.press(key);
    release();
    const shown = await secret();
    for (const key of ['Enter', 'Enter', 'Escape', 'Escape', 'Escape', 'Enter']) {
      await page.keyboard.press(key);
    }
    expect(await secret()).toBe(shown);
    expect((await self(shown)).status).toBe(200);
    const { items } = (await gateway.json('GET', '/keys')).body;
    expect(items.filter(({ name }) => name === 'slow').length).toBeLessThan(2);
    await tab.click('Done');
    await page.getByRole('dialog').waitFor({ state: 'detached' });
  });

  test('the secret shows though its view was left and the old one signed out', async () => {
    const own = await createKey(gateway, ['left/*'], ['admin']);
    const page = await open(own.key);
    await begin('Rotate', own.id);
    const { acted, release } = await holdAnswer();
    await confirm('Rotate');
    await acted;
    await tab.visit('quarantine');
    await tab.sees('Open the console');
    release();
    expect((await self(await secret())).body.id).toBe(own.id);
    const mayLeave = "dispatchEvent(new Event('beforeunload', { cancelable: true }))";
    expect(await page.evaluate(mayLeave)).toBe(false);
    await tab.click('Done');
    await expect.poll(() => page.evaluate(mayLeave)).toBe(true);
  });

  test.each([false, true])('revoking an admin lists its keys (and revokes: %s)', async (too) => {
    const admin = await createKey(gateway, ['team/*'], ['admin']);
    const request = { name: `till ${too}`, streams: ['team/a'], rights: ['write'] };
    const made = (await gateway.json('POST', '/keys', request, admin.headers)).body;
    const page = await open();
    await begin('Revoke', admin.id);
    await page.getByRole('dialog').getByText(made.id).waitFor();
    if (too) await page.getByLabel('Revoke these too').check();
    await confirm('Revoke');
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    expect([(await self(admin.key)).status, (await self(made.key)).status]).toEqual([
      401,
      too ? 401 : 200,
    ]);
  });
});
