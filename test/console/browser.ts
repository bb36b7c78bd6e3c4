import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';

const executablePath = (process.env.PATH ?? '')
  .split(delimiter)
  .map((folder) => join(folder, 'chromium'))
  .find(existsSync);

export const hasChromium = executablePath !== undefined;

export function launch(more: string[] = []) {
  const args = [
    '--disable-background-networking',
    '--disable-component-update',
    '--disable-sync',
    '--disable-quic',
    '--no-first-run',
    ...more,
  ];
  return chromium.launch({ executablePath, args });
}

/**
 * A tab on the console. `faults` collects what must never happen in it: a breach of the content
 * security policy, an uncaught error, an alert, a request to another origin, or the key in a URL.
 */
export async function openConsole(browser: Browser, origin: string, key: string) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 860 } });
  const page = await context.newPage();
  page.setDefaultTimeout(30_000);
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('dialog', (dialog) => {
    faults.push(`A dialog opened: ${dialog.message()}`);
    dialog.dismiss();
  });
  page.on('console', (message) => {
    if (/Content Security Policy|Trusted/i.test(message.text())) faults.push(message.text());
  });
  context.on('request', (request) => {
    const url = request.url();
    const isOwn = url.startsWith(`${origin}/`) || /^(data|blob):/.test(url);
    if (!isOwn || url.includes(key)) faults.push(`A request went to ${url}`);
  });
  const main = page.getByRole('main');
  return {
    page,
    main,
    faults,
    async signIn(link = '') {
      await page.goto(`${origin}/console${link}`);
      await page.getByLabel('Key', { exact: true }).fill(key);
      await page.keyboard.press('Enter');
      await page.getByRole('navigation', { name: 'Sections' }).waitFor();
    },
    visit: (view: string, params: Record<string, string> = {}) =>
      page.goto(`${origin}/console#/${view}?${new URLSearchParams(params)}`),
    /** Waits until the view shows this text. */
    sees: (text: string | RegExp) =>
      main.getByText(text).filter({ visible: true }).first().waitFor(),
    click: (name: string) => page.getByRole('button', { name, exact: true }).last().click(),
    follow: (name: string) => page.getByRole('link', { name, exact: true }).last().click(),
    close: () => context.close(),
  };
}

export type Tab = Awaited<ReturnType<typeof openConsole>>;
