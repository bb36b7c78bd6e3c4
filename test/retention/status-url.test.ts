import { once } from 'node:events';
import { createServer } from 'node:http';
import { afterAll, expect, test } from 'vitest';
import { secretsOf } from '../../src/apps/status/secrets.ts';
import { run } from '../support/batches.ts';
import { pathsIn } from '../support/lake.ts';
import { compact } from '../tables/support.ts';
import { fresh, retain } from './support.ts';

let answer = (_response): unknown => {};
const asked: { url?: string; authorization?: string }[] = [];
const server = createServer(({ url, headers: { authorization } }, response) => {
  asked.push({ url, authorization });
  answer(response);
}).listen(0, '127.0.0.1');
await once(server, 'listening');
const url = `http://127.0.0.1:${server.address().port}/loaded?code=a%2Fb`;
afterAll(() => {
  server.closeAllConnections();
  server.close();
});

const says =
  (status: number, body = '', headers = {}) =>
  (response) =>
    response.writeHead(status, headers).end(body);
const YES = '{"done":true}';

async function withBatch(status = {}) {
  const raw = { status: { url, ...status } };
  const runtime = fresh({ retention: { raw } });
  const batch = await run(runtime, 'a.csv', 'id\n1\n');
  await compact(runtime);
  asked.length = 0;
  return { runtime, batch };
}

test.each([
  ['a no', says(200, '{"done":false}'), 'not done'],
  ['a health check', says(200, '{"status":"ok"}'), 'did not answer {"done": true}'],
  ['a text for a yes', says(200, '{"done":"true"}'), 'did not answer {"done": true}'],
  ['a page', says(200, '<html>done</html>'), 'did not answer {"done": true}'],
  ['a long body', says(200, YES + ' '.repeat(70_000)), 'did not answer {"done": true}'],
  ['a yes to another batch', says(200, '{"done":true,"batch":"x"}'), 'another batch'],
  ['a redirect', says(302, YES, { location: '/other' }), 'answered 302'],
  ['a refusal', says(401, YES), 'answered 401'],
  ['a long pause', says(503, YES, { 'retry-after': '60' }), 'answered 503'],
  ['a broken connection', (response) => response.destroy(), 'could not be reached'],
])('%s keeps the batch', async (_, given, reason) => {
  const { runtime } = await withBatch();
  answer = given;
  const { deleted, kept } = await retain(runtime);
  expect(deleted).toEqual([]);
  expect(kept).toEqual([expect.stringContaining(reason)]);
  expect(await pathsIn(runtime.lake, 'raw/')).toHaveLength(2);
});

test('a yes after a timeout and a failure lets the batch go, and the audit has no query', async () => {
  const { runtime, batch } = await withBatch({ secret: 'ETL', timeoutSeconds: 1 });
  const answers = [() => {}, says(500), says(200, JSON.stringify({ done: true, batch: batch.id }))];
  answer = (response) => answers.shift()?.(response);
  expect((await retain(runtime)).deleted).toHaveLength(2);
  expect(asked).toHaveLength(3);
  expect(asked[2]).toEqual({
    url: `/loaded?code=a%2Fb&stream=vendor%2Forders&batch=${batch.id}`,
    authorization: 'Bearer the value of ETL',
  });
  const [audit] = await pathsIn(runtime.lake, 'system/audit/');
  expect(`${Buffer.from((await runtime.lake.read(audit)).bytes)}`).toContain('/loaded"');
});

test('an outage is met once for all batches, and a later yes frees them', async () => {
  const { runtime } = await withBatch();
  await run(runtime, 'b.csv', 'id\n2\n');
  await compact(runtime);
  answer = says(503, '', { 'retry-after': '60' });
  expect((await retain(runtime)).kept).toHaveLength(2);
  expect(asked).toHaveLength(1);
  answer = says(200, YES);
  expect((await retain(runtime)).deleted).toHaveLength(4);
});

test("the URL is checked as a sink's is, and its secrets are known to the status checks", async () => {
  const withStatus = (status) => fresh({ retention: { originals: { status } } });
  expect(() => withStatus({ url: 'http://etl.example/x' })).toThrow('https://');
  expect(() => withStatus({ url: 'https://me:word@etl.example/x' })).toThrow('no user');
  const { config } = withStatus({ url: 'ETL_URL', secret: 'ETL' });
  expect(secretsOf(config)).toEqual(expect.arrayContaining(['ETL_URL', 'ETL']));
  const { runtime } = await withBatch({ url: 'ETL_URL' });
  expect((await retain(runtime)).kept).toEqual([expect.stringContaining('ETL_URL is not a URL')]);
});
