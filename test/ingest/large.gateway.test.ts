import { expect, onTestFinished, test } from 'vitest';
import { canonicalize } from '../../src/canonical/index.ts';
import { digestOf } from '../../src/lake/digest.ts';
import { ADMIN_KEY, startGateway } from '../support/gateway.ts';
import { freshLake } from '../support/lake.ts';
import { exchange, startProxy } from '../support/proxy.ts';

const ORDER = '{"tags":["é",[1]],"id":1.50,"note":"Leave it at the door."}';
const headers = { authorization: `Bearer ${ADMIN_KEY}`, 'content-type': 'application/json' };

test.each([
  ['is large', `[${`${ORDER},`.repeat(50_000)}0]`],
  [
    'grows too much for a shared kernel',
    `${'['.repeat(12)}${'{},'.repeat(120_000)}0${']'.repeat(12)}`,
  ],
])(
  'a document that %s is indented as it is sent, and again after a failed write',
  async (_, text) => {
    const { lake, sasUrl } = await freshLake();
    const proxy = await startProxy(sasUrl);
    const gateway = await startGateway({ sasUrl: proxy.sasUrl });
    onTestFinished(() => gateway.stop().then(proxy.stop));
    let writes = 0;
    proxy.fault = ({ method, path }) =>
      method === 'PUT' && path.startsWith('raw/') && writes++ === 0
        ? { status: 503, code: 'ServerBusy' }
        : undefined;
    const post = (path: string) =>
      exchange(gateway.url + path, { method: 'POST', body: Buffer.from(text), headers });
    const digest = digestOf(canonicalize(text));

    const receipt = JSON.parse(`${(await post('/ingest/a/b?id=one')).body}`);
    expect(receipt).toMatchObject({ status: 'created', digest });
    expect(writes).toBe(2);
    expect(digestOf((await lake.read(receipt.path)).bytes)).toBe(digest);
    const answer = await post('/canonicalize');
    expect([answer.headers['lakegate-digest'], digestOf(answer.body)]).toEqual([digest, digest]);
  }
);
