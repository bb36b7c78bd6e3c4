import { expect, onTestFinished, test, vi } from 'vitest';
import { LakegateError } from '../../src/base/errors/error.ts';
import { lakegate } from '../support/cli.ts';
import { ADMIN_KEY, startGateway } from '../support/gateway.ts';
import { blobsUnder, pullsOn, runIn, startApi, status } from '../support/pulls.ts';

const FIRST = 'the value of REFRESH';

/** Each refresh token works once. A second use ends the grant, unless `isForgiving`. */
async function startProvider() {
  const server = {
    ...{ refresh: FIRST, access: '', count: 0, spent: [] as string[], isForgiving: false },
    onGrant: (grant: object): unknown => grant,
  };
  const { url, seen } = await startApi(({ url, body, headers }) => {
    if (url.pathname !== '/token') {
      const isValid = headers.authorization === `Bearer ${server.access}`;
      return isValid ? [{ echo: `${server.access} ${server.refresh}` }] : status(401);
    }
    const given = new URLSearchParams(body).get('refresh_token');
    const isForgiven = server.isForgiving && given === server.spent.at(-1);
    server.spent.push(given);
    if (given !== server.refresh && !isForgiven) {
      server.refresh = 'ended';
      return Response.json({ error: 'invalid_grant', given }, { status: 400 });
    }
    server.count++;
    [server.refresh, server.access] = ['refresh', 'access'].map(
      (kind) => `${kind}-token-no-${server.count}`
    );
    return server.onGrant({
      access_token: server.access,
      refresh_token: server.refresh,
      expires_in: 3600,
    });
  });
  const auth = {
    type: 'oauth',
    tokenUrl: `${url}/token`,
    clientId: 'me',
    secret: 'KEY',
    refreshToken: 'REFRESH',
  };
  return Object.assign(server, { pull: { url, auth, retrySeconds: 0 }, seen });
}

async function setUp() {
  const server = await startProvider();
  const pulls = await pullsOn({ a: server.pull, b: { ...server.pull, stream: 'shop/b' } });
  const later = (name = 'a', request = {}) => {
    pulls.runtime.clock.ahead += 3600_000;
    return pulls.run(name, request);
  };
  return { server, pulls, later };
}

test('each refresh token is used once, and none is readable in the lake or the log', async () => {
  const log = vi.spyOn(console, 'log');
  onTestFinished(() => log.mockRestore());
  const { server, pulls, later } = await setUp();
  const runs = [
    await later('a', { dryRun: true }),
    await later(),
    await pulls.run('b'),
    await later('b'),
  ];
  expect(runs.map(({ state }) => state)).toEqual(Array(4).fill('done'));
  expect(server.spent).toEqual([FIRST, 'refresh-token-no-1', 'refresh-token-no-2']);
  const written = Object.values(await blobsUnder(pulls.lake, '')).join() + log.mock.calls.join();
  expect(written).toContain('~~secret-refresh');
  expect(written).not.toMatch(/token-no|value of REFRESH/);
});

test('a pull waits while another refreshes', async () => {
  const { server, pulls } = await setUp();
  const [a, b] = [await pulls.start('a'), await pulls.start('b')];
  server.onGrant = async (grant) => {
    // Another pull, and a second runner of the same one.
    await Promise.all([pulls.step(b), pulls.step(a)]);
    return grant;
  };
  await pulls.step(a);
  expect([(await pulls.complete(a)).state, (await pulls.complete(b)).state]).toEqual([
    'done',
    'done',
  ]);
  expect(server.spent).toEqual([FIRST]);
});

test.each([false, true])(
  'a new token outlasts a failing lake (the write lands: %s)',
  async (lands) => {
    const { server, pulls, later } = await setUp();
    const replace = pulls.lake.replace.bind(pulls.lake);
    let failures = 0;
    pulls.lake.replace = async (...call) => {
      if (failures-- <= 0) return replace(...call);
      if (lands) await replace(...call);
      throw new LakegateError('lake_unavailable', 'Down');
    };
    server.onGrant = (grant) => {
      failures = lands ? 1 : 3;
      return grant;
    };
    expect([(await later()).state, (await later()).state]).toEqual(['done', 'done']);
    expect(server.spent).toEqual([FIRST, 'refresh-token-no-1']);
  }
);

test('the lease is renewed while the server is slow', async () => {
  const { server, pulls } = await setUp();
  const record = async () => Object.values(await blobsUnder(pulls.lake, 'system/oauth/')).join();
  const leaseEnd = async () => JSON.parse(await record()).lease.until;
  server.onGrant = async (grant) => {
    await expect.poll(leaseEnd, { timeout: 20_000 }).toBeGreaterThan(await leaseEnd());
    return grant;
  };
  expect((await pulls.run('a')).counts.retries).toBe(0);
  expect(JSON.parse(await record()).lease).toBeUndefined();
});

test('a runner that dies holds the others up only until its lease has ended', async () => {
  const { server, pulls } = await setUp();
  const [a, b] = [await pulls.start('a'), await pulls.start('b')];
  server.isForgiving = true;
  server.onGrant = async (grant) => {
    server.onGrant = (next) => next;
    for (; server.count < 2; pulls.runtime.clock.ahead += 6000) await pulls.step(b);
    return grant;
  };
  await pulls.step(a);
  expect((await pulls.complete(b)).state).toBe('done');
  // The first answer came late, and must not replace the newer token.
  pulls.runtime.clock.ahead += 3600_000;
  expect((await pulls.run('b')).state).toBe('done');
  expect(server.spent).toEqual([FIRST, FIRST, 'refresh-token-no-2']);
});

test('a refused access token is replaced, and an answer without one keeps its refresh token', async () => {
  const { server, pulls } = await setUp();
  server.onGrant = (grant) => (server.count === 2 ? { ...grant, access_token: null } : grant);
  await pulls.run('a');
  server.access = 'revoked';
  expect((await pulls.run('a')).state).toBe('done');
  expect(server.spent).toEqual([FIRST, 'refresh-token-no-1', 'refresh-token-no-2']);
});

test('a server that does not rotate gets the same token again', async () => {
  const { server, later } = await setUp();
  server.onGrant = (grant) => {
    server.refresh = FIRST;
    return { ...grant, refresh_token: undefined };
  };
  expect([(await later()).state, (await later()).state]).toEqual(['done', 'done']);
  expect(server.spent).toEqual([FIRST, FIRST]);
});

test('an ended grant says what to do, and a new secret mends it', async () => {
  const { server, pulls, later } = await setUp();
  await later();
  server.refresh = 'revoked';
  const { error } = await later();
  expect(error).toEqual({
    code: 'pull_refused',
    message: expect.stringContaining('into the secret REFRESH'),
  });
  server.refresh = 'newly-authorized';
  pulls.runtime.secret = (name) =>
    name === 'REFRESH' ? 'newly-authorized' : 'another-client-secret';
  expect((await later()).state).toBe('done');
});

test('in the Worker, pulls that start together refresh once, and the command pauses one', async () => {
  const server = await startProvider();
  const names = ['a', 'b', 'c'];
  const pulls = names.map((name) => [
    name,
    { ...server.pull, stream: `shop/${name}`, body: { name }, schedule: '0 0 1 1 *' },
  ]);
  const env = { KEY: 'the-client-secret', REFRESH: FIRST };
  const gateway = await startGateway({ config: { pulls: Object.fromEntries(pulls) }, env });
  onTestFinished(() => gateway.stop());
  const runs = await Promise.all(names.map((name) => runIn(gateway, name)));
  expect(runs).toMatchObject(Array(3).fill({ state: 'done', rows: { accepted: 1 } }));
  expect(server.spent).toEqual([FIRST]);
  expect(server.seen.map(({ body }) => body)).toContain('{"name":"c"}');

  const pull = (...words: string[]) =>
    lakegate(['pull', ...words], { env: { LAKEGATE_URL: gateway.url, LAKEGATE_KEY: ADMIN_KEY } });
  expect((await pull('pause', 'a')).stdout).toMatch(/paused by admin \(\S+\)\n$/);
  const refusal = await gateway.json('POST', '/pulls/a/runs', {});
  expect(refusal).toMatchObject({ status: 409, body: { code: 'pull_paused' } });
  expect((await pull('resume', 'a')).stdout).toContain('  next ');
  expect((await runIn(gateway, 'a')).state).toBe('done');
});
