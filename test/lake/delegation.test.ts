import { afterAll, afterEach, beforeEach, expect, it, vi } from 'vitest';
import { withRetries } from '../../src/lake/attempt.ts';
import { Delegation } from '../../src/lake/credentials/delegation.ts';
import { readLakeSecrets } from '../../src/lake/credentials/secrets.ts';
import { StorageFailure } from '../../src/lake/errors.ts';
import { startEntra } from './entra-server.ts';

const HOUR = 3_600_000;
const DAY = 24 * HOUR;

const entra = await startEntra();
afterAll(() => entra.stop());

let renewals: Promise<unknown>[];
let delegation: Delegation;
const log = vi.spyOn(console, 'log').mockImplementation(() => undefined);

beforeEach(() => {
  vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true });
  entra.reset();
  log.mockClear();
  renewals = [];
  delegation = new Delegation(readLakeSecrets(entra.secrets).principal, (work) =>
    renewals.push(work)
  );
});
afterEach(() => vi.useRealTimers());

const wait = (ms: number) => vi.setSystemTime(Date.now() + ms);
const timeIn = (sas, field: string) => Date.parse(new URLSearchParams(sas.query).get(field));
/** Tells which key signed a SAS. It throws for a promise, so also that the caller did not wait. */
const keyOf = (sas) => new Date(timeIn(sas, 'skt')).toISOString();

it('signs for an hour from a start in the past, which an expiration policy allows', async () => {
  for (let minutes = 0; minutes < 180; minutes += 7) {
    const sas = await delegation.current();
    expect(timeIn(sas, 'se') - timeIn(sas, 'st')).toBeLessThanOrEqual(HOUR);
    expect(Date.now() - timeIn(sas, 'st')).toBeGreaterThanOrEqual(HOUR / 4);
    expect(timeIn(sas, 'se') - Date.now()).toBeGreaterThan(HOUR / 4);
    wait(7 * 60_000);
  }
  expect(entra.requests).toEqual(['token', 'key']);
});

it('renews after a day, once, and holds up nobody', async () => {
  const first = await delegation.current();
  wait(23 * HOUR);
  expect([keyOf(delegation.current()), renewals.length]).toEqual([keyOf(first), 1]);
  wait(2 * HOUR);
  for (let count = 0; count < 50; count++) expect(keyOf(delegation.current())).toBe(keyOf(first));
  await Promise.all(renewals);
  expect(entra.requests).toEqual(['token', 'key', 'token', 'key']);
  expect(keyOf(await delegation.current())).not.toBe(keyOf(first));
});

it('goes on with the old key while renewal fails, trying every 30 to 60 seconds', async () => {
  const first = await delegation.current();
  entra.faults.token = 'down';
  wait(6 * DAY);
  for (let seconds = 0; seconds < 150; seconds += 10) {
    expect(keyOf(delegation.current())).toBe(keyOf(first));
    await Promise.all(renewals);
    wait(10_000);
  }
  expect(renewals.length - 1).toBeOneOf([3, 4, 5]);
  expect(log.mock.calls[0][0]).toContain('"task":"renewal"');
  expect(JSON.stringify(log.mock.calls)).not.toContain('hidden');

  wait(DAY);
  await expect(delegation.current()).rejects.toMatchObject({ code: 'lake_unavailable' });
  entra.reset();
  wait(3000);
  expect(keyOf(await delegation.current())).not.toBe(keyOf(first));
});

it('does not blame the secrets when Entra is busy', async () => {
  entra.faults.token = 'busy';
  await expect(delegation.current()).rejects.toMatchObject({ code: 'lake_unavailable' });
});

it('leaves Entra alone for as long as it asks', async () => {
  entra.faults.token = 'throttled';
  await expect(delegation.current()).rejects.toMatchObject({ code: 'lake_unavailable' });
  entra.faults = {};
  wait(60_000);
  await expect(delegation.current()).rejects.toMatchObject({ code: 'lake_unavailable' });
  expect(entra.requests).toEqual(['token']);
  wait(31_000);
  expect((await delegation.current()).query).toContain('sig=');
});

it('replaces a revoked key within the call, but not a fresh one', async () => {
  const revoked = await delegation.current();
  const use = () =>
    withRetries(delegation, async ({ sas }) => {
      if (keyOf(sas) === keyOf(revoked)) throw new StorageFailure(403, 'AuthenticationFailed');
      return 'stored';
    });
  await expect(use()).rejects.toMatchObject({ code: 'lake_denied' });
  expect(renewals).toHaveLength(1);
  wait(HOUR);
  expect(await Promise.all([use(), use(), use()])).toEqual(['stored', 'stored', 'stored']);
  expect(renewals).toHaveLength(2);
});

it('signs only with a key that outlasts the URL', async () => {
  await delegation.current();
  wait(5 * DAY);
  const until = new Date(Date.now() + 3 * DAY);
  entra.faults.key = 'down';
  await expect(delegation.keyUntil(until)).rejects.toMatchObject({ code: 'lake_unavailable' });
  entra.reset();
  wait(HOUR);
  expect(Date.parse((await delegation.keyUntil(until)).delegation.ske)).toBeGreaterThan(+until);
  const inSixDays = (extraMs: number) => new Date(Date.now() + 6 * DAY + extraMs);
  await delegation.keyUntil(inSixDays(0));
  await expect(delegation.keyUntil(inSixDays(60_000))).rejects.toThrow('6 days');
});

it.each([
  [{ LAKE_CLIENT_ID: '' }, 'wrangler secret put LAKE_CLIENT_ID'],
  [{ LAKE_AUTHORITY: 'http://login.example' }, 'LAKE_AUTHORITY must use https'],
  [{ LAKE_URL: 'https://acme.dfs.core.windows.net' }, 'add the container'],
])('says what is wrong with %j', (change, message) => {
  expect(() => readLakeSecrets({ ...entra.secrets, ...change })).toThrow(message);
});
