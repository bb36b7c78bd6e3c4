import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { freshLake, pathsIn, textIn } from '../support/lake.ts';
import { type Fault, startProxy } from '../support/proxy.ts';

let store: Awaited<ReturnType<typeof freshLake>>;
let proxy: Awaited<ReturnType<typeof startProxy>>;
let gateway: Gateway;

beforeAll(async () => {
  store = await freshLake();
  proxy = await startProxy(store.sasUrl);
  gateway = await startGateway({ sasUrl: proxy.sasUrl });
});
beforeEach(() => {
  proxy.fault = () => undefined;
  proxy.requests.length = 0;
});
afterAll(async () => {
  await gateway.stop();
  proxy.stop();
});

const payloadRequests = () => proxy.requests.filter(({ path }) => path.startsWith('raw/'));

/** Applies the faults to the writes under a prefix in turn; later ones go through. */
function failWrites(faults: Fault[], prefix = 'raw/') {
  const left = [...faults];
  proxy.fault = ({ method, path }) =>
    method === 'PUT' && path.startsWith(prefix) ? left.shift() : undefined;
}

function expectRetryLater(answer: Awaited<ReturnType<Gateway['ingest']>>, code: string) {
  expect(answer).toMatchObject({ status: 503, body: { code } });
  expect(Number(answer.headers.get('retry-after'))).toBeGreaterThan(0);
}

const BUSY = { status: 503, code: 'ServerBusy' };

describe('a healthy lake', () => {
  it('gets one conditional, checksummed request for a new payload', async () => {
    await gateway.ingest('s/t', 'warm', '1');
    proxy.requests.length = 0;
    for (let id = 0; id < 20; id++) await gateway.ingest('s/t', `one-${id}`, '1');
    expect(payloadRequests()).toHaveLength(20);
    // Beside them, the registry is looked at every few seconds, and the journal is written.
    const others = proxy.requests.filter(({ path }) => !/^(raw|system\/journal)\//.test(path));
    expect(others.length).toBeLessThan(10);
    expect(payloadRequests()[0]).toMatchObject({
      method: 'PUT',
      headers: { 'if-none-match': '*', 'content-md5': expect.stringMatching(/==$/) },
    });
  });
});

describe('passing faults', () => {
  it.each<Fault>(['reset', 'corrupt', 'hang', BUSY, { status: 500, code: 'OperationTimedOut' }])(
    'lands the right bytes after %j',
    async (fault) => {
      failWrites([fault]);
      const { status, body } = await gateway.ingest('s/t', crypto.randomUUID(), '[1.0]');
      expect(status).toBe(201);
      expect(await textIn(store.lake, body.path)).toBe('[1]\n');
    }
  );

  it('knows its own write when the reply was lost', async () => {
    failWrites(['lose-reply']);
    expect((await gateway.ingest('s/lost', 'a', '1')).body.status).toBe('created');
    expect(await pathsIn(store.lake, 'raw/s/lost/')).toEqual(['raw/s/lost/a.json']);
  });

  it('takes 412 for "exists" too, and then compares digests', async () => {
    await gateway.ingest('s/t', 'b', '1');
    const conditionNotMet = { status: 412, code: 'ConditionNotMet' };
    failWrites([conditionNotMet, conditionNotMet]);
    expect((await gateway.ingest('s/t', 'b', '1')).body.status).toBe('already_exists');
    expect((await gateway.ingest('s/t', 'b', '2')).body.code).toBe('id_conflict');
  });
});

describe('lasting faults', () => {
  it.each<Fault>([BUSY, 'reset', 'hang', { status: 409, code: 'ContainerBeingDeleted' }])(
    'answers 503 to %j after a bounded number of tries',
    async (fault) => {
      failWrites(Array(100).fill(fault));
      expectRetryLater(await gateway.ingest('s/down', 'a', '1'), 'lake_unavailable');
      expect(payloadRequests().filter(({ method }) => method === 'PUT').length).toBeLessThanOrEqual(
        4
      );
      expect(await pathsIn(store.lake, 'raw/s/down/')).toEqual([]);
    }
  );

  it('gives up on a hang as soon with a large body as with a small one', async () => {
    proxy.fault = () => 'hang';
    const started = Date.now();
    const answer = await gateway.ingest('s/t', 'large', `"${'x'.repeat(24 * 2 ** 20)}"`);
    expectRetryLater(answer, 'lake_unavailable');
    expect(Date.now() - started).toBeLessThan(12_000);
  });

  it('answers 503, not 400, when a bad payload cannot be kept', async () => {
    failWrites(Array(100).fill(BUSY), 'quarantine/');
    expectRetryLater(await gateway.ingest('s/t', 'bad', '{'), 'lake_unavailable');
  });

  it.each([
    ['an expired SAS', { expiresOn: new Date(Date.now() - 60_000) }],
    ['a SAS that cannot write', { permissions: 'rl' }],
  ])('answers 503 to %s, and shows no signature', async (_, sas) => {
    const { sasUrl } = await freshLake(sas);
    const denied = await startGateway({ sasUrl });
    const answers = [await denied.ingest('s/t', 'a', '1'), await denied.json('GET', '/objects')];
    await denied.stop();
    expectRetryLater(answers[0], 'lake_denied');
    const signature = new URL(sasUrl).searchParams.get('sig')?.match(/\w{8,}/)?.[0] as string;
    expect(JSON.stringify([answers, denied.logs])).not.toContain(signature);
  });

  it('does not take a missing container for an empty one', async () => {
    const { sasUrl } = await freshLake();
    const gone = await startProxy(sasUrl);
    gone.fault = () => ({ status: 404, code: 'ContainerNotFound' });
    const lost = await startGateway({ sasUrl: gone.sasUrl });
    const answer = await lost.json('GET', '/objects/raw/s/t/a.json');
    await lost.stop();
    gone.stop();
    expect(answer.body.detail).toContain('ContainerNotFound');
  });
});
