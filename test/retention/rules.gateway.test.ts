import { expect, onTestFinished, test } from 'vitest';
import { ended } from '../support/batches.ts';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, startGateway } from '../support/gateway.ts';
import { startApi } from '../support/pulls.ts';

test('the command expires quarantine, and deletes a batch once its consumer says yes', async () => {
  let done = false;
  const { url, seen } = await startApi(() => ({ done }));
  const retention = { quarantine: { afterDays: 0 }, raw: { status: { url, secret: 'ETL' } } };
  const config = { streams: { 'shop/orders': { retention } } };
  const gateway = await startGateway({ config, env: { ETL: 'a token' } });
  onTestFinished(() => gateway.stop());
  const cli = async (args: string) => {
    const env = { LAKEGATE_KEY: ADMIN_KEY };
    return (await lakegate([...args.split(' '), '--url', gateway.url], { env })).stdout;
  };
  await gateway.ingest('shop/orders', 'bad', '{');
  const file = await gateway.fetch('/files/shop/orders/a.csv', { method: 'PUT', body: 'id\n1\n' });
  const batch = await ended(gateway.lake, (await file.json()).batch);
  await cli('compact shop/orders');

  const first = await cli('retention run shop/orders');
  expect(first).toMatch(/deleted quarantine\/.* \(never landed: invalid_json\)/);
  expect(first).toContain('its consumer is not done with it');
  done = true;
  expect(await cli('retention run shop/orders')).toContain(`deleted ${batch.outputs[0]}`);
  expect(seen.at(-1)?.headers.authorization).toBe('Bearer a token');
  expect(await cli('retention audit shop/orders')).toMatch(/rule raw.*rule quarantine/s);
}, 120_000);
