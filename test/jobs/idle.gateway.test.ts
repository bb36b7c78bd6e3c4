import { expect, onTestFinished, test } from 'vitest';
import { startGateway } from '../support/gateway.ts';
import { freshLake, pathsIn } from '../support/lake.ts';
import { startProxy } from '../support/proxy.ts';

const named = (make: (n: number) => [string, object]) =>
  Object.fromEntries(Array.from({ length: 20 }, (_, n) => make(n)));

/** Twelve hours from now, so that nothing is due during the test. */
const schedule = `${(new Date().getUTCHours() + 12) % 24}:00`;

test('an idle minute asks nothing of the lake for pulls, deadlines or open work', async () => {
  const { sasUrl, lake } = await freshLake();
  const proxy = await startProxy(sasUrl);
  const config = {
    pulls: named((n) => [`pull${n}`, { stream: `a/t${n}`, url: 'http://127.0.0.1:1', schedule }]),
    streams: named((n) => [`a/t${n}`, { due: { schedule } }]),
  };
  const gateway = await startGateway({ config, sasUrl: proxy.sasUrl });
  onTestFinished(() => gateway.stop().then(proxy.stop));
  const asked = () =>
    proxy.requests
      .map(({ path, query }) => path || query.get('prefix'))
      .filter((path) => /^(landing|system\/(batches|pulls|uploads))\//.test(path));

  await gateway.tick();
  await expect.poll(() => pathsIn(lake, 'system/pulls/')).toHaveLength(20);
  await expect.poll(() => pathsIn(lake, 'system/batches/due/')).toHaveLength(20);
  await expect.poll(asked).toContain('system/uploads/open/');
  proxy.requests.length = 0;
  for (const minutes of [1, 2, 3]) await gateway.tick(new Date(Date.now() + minutes * 60_000));
  expect(asked()).toEqual(Array(3).fill('landing/_drop/'));
});
