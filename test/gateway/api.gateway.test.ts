import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { ADMIN_KEY, type Gateway, startGateway } from '../support/gateway.ts';
import { pathsIn } from '../support/lake.ts';

let gateway: Gateway;
beforeAll(async () => {
  gateway = await startGateway();
});
afterAll(() => gateway.stop());

describe('the admin key', () => {
  it.each(['', 'Bearer', 'Bearer wrong', `Bearer ${ADMIN_KEY}x`, `Token ${ADMIN_KEY}`])(
    'refuses %j and stores nothing',
    async (authorization) => {
      const answer = await gateway.ingest('no/key', 'a', '{', { authorization });
      expect(answer).toMatchObject({ status: 401, body: { code: 'unauthorized' } });
      expect(answer.headers.get('www-authenticate')).toBe('Bearer');
      expect((await pathsIn(gateway.lake)).filter((path) => path.includes('no/key'))).toEqual([]);
    }
  );

  it.each([`bearer ${ADMIN_KEY}`, `Basic ${btoa(`anyone:${ADMIN_KEY}`)}`])(
    'accepts %j',
    async (authorization) => {
      expect((await gateway.json('GET', '/objects', undefined, { authorization })).status).toBe(
        200
      );
    }
  );

  it.each(['LAKEGATE_ADMIN_KEY', 'LAKE_SAS_URL'])('serves nothing without %s', async (name) => {
    const bare = await startGateway({ env: { [name]: '' } });
    const answers = [await bare.json('GET', '/healthz'), await bare.ingest('s/t', 'a', '1')];
    await bare.stop();
    for (const { status, body } of answers) {
      expect([status, body.code]).toEqual([503, 'not_configured']);
      expect(body.detail).toContain(`wrangler secret put ${name}`);
    }
  });
});

describe('errors', () => {
  it('are problem documents with a position', async () => {
    const answer = await gateway.ingest('s/t', 'bad', '{\n  "n": NaN\n}');
    expect(answer.headers.get('content-type')).toBe('application/problem+json');
    expect(answer.body).toMatchObject({ status: 400, code: 'invalid_json', line: 2, column: 8 });
  });

  it.each(['', ' \n'])('refuses the empty body %j', async (body) => {
    expect((await gateway.ingest('s/t', 'a', body)).body.code).toBe('empty_body');
  });

  it('cover unknown routes', async () => {
    expect(await gateway.json('GET', '/nothing')).toMatchObject({
      status: 404,
      body: { code: 'not_found' },
    });
  });
});

describe('/canonicalize', () => {
  it('gives what /ingest stores, and stores nothing', async () => {
    // The log and the metrics of earlier tests may still be written.
    const stored = async () =>
      (await pathsIn(gateway.lake)).filter((path) => !/^system\/(journal|metrics)\//.test(path));
    const before = await stored();
    const post = (body: string) => gateway.fetch('/canonicalize', { method: 'POST', body });
    const preview = await post('{"b":1.0,"a":[]}');
    expect((await post('{"b":')).status).toBe(400);
    expect(await stored()).toEqual(before);

    const { body } = await gateway.ingest('s/t', 'same', '{"b":1.0,"a":[]}');
    expect(await preview.text()).toBe(await (await gateway.fetch(`/objects/${body.path}`)).text());
    expect(preview.headers.get('lakegate-digest')).toBe(body.digest);
  });
});

describe('/objects', () => {
  it('pages through a prefix', async () => {
    for (const id of ['a', 'b', 'c', 'd', 'e']) await gateway.ingest('page/t', id, '1');
    const ids = [];
    let cursor = '';
    do {
      const query = new URLSearchParams({ prefix: 'raw/page/', limit: '2', cursor });
      const { body } = await gateway.json('GET', `/objects?${query}`);
      ids.push(body.items.map((item) => item.id).join(''));
      cursor = body.cursor;
    } while (cursor);
    expect(ids).toEqual(['ab', 'cd', 'e']);
  });

  it('leaves out the directories that ADLS lists', async () => {
    const folder = { contentType: 'application/octet-stream', metadata: { hdi_isfolder: 'true' } };
    await gateway.lake.create('raw/hns/t', new Uint8Array(), folder);
    expect((await gateway.json('GET', '/objects?prefix=raw/hns')).body.items).toEqual([]);
    expect((await gateway.fetch('/objects/raw/hns/t')).status).toBe(404);
  });

  it('never lets a browser run stored bytes', async () => {
    const { body } = await gateway.ingest('s/t', 'page', '<script>', {
      'content-type': 'text/html',
    });
    const { headers } = await gateway.fetch(`/objects/${body.quarantine}`);
    expect(headers.get('content-type')).toBe('application/octet-stream');
    expect(headers.get('content-security-policy')).toContain('sandbox');
  });

  it.each([
    ['raw/s/t/none.json', 404],
    ['raw/s/t/a.json%3Fcomp=metadata', 404],
    ['raw/..%2F..%2Fother/x', 400],
    ['raw/s/t/a%5Cb', 400],
    ['raw/s/t/a%00', 400],
  ])('answers %s with %i', async (path, status) => {
    expect((await gateway.fetch(`/objects/${path}`)).status).toBe(status);
  });
});

describe('the routes that need no key', () => {
  it('tell health', async () => {
    expect(await (await fetch(`${gateway.url}/healthz`)).json()).toEqual({ status: 'ok' });
  });

  it('describe the API', async () => {
    const api = await (await fetch(`${gateway.url}/openapi.json`)).json();
    const { post } = api.paths['/ingest/{source}/{type}'];
    expect(post.parameters.map(({ name }) => name)).toEqual(
      expect.arrayContaining(['source', 'type', 'X-Request-ID'])
    );
    expect(Object.keys(post.responses)).toEqual(['200', '201', 'default']);
    expect(api.components.schemas.Problem.properties.code.enum).toContain('id_conflict');
  });
});

describe('the log', () => {
  it('has one line a request, with no key and no payload', async () => {
    await gateway.ingest('log/t', 'good', '{"card":"secret-1"}');
    await gateway.ingest('log/t', 'bad', '{"card":secret-2}');
    const lines = () => gateway.logs.filter((line) => line.includes('log/t'));
    await vi.waitFor(() => expect(lines()).toHaveLength(2), 5000);
    expect(lines().map((line) => JSON.parse(line))).toMatchObject([
      {
        route: '/ingest/{source}/{type}',
        id: 'good',
        key: 'admin',
        status: 201,
        outcome: 'created',
      },
      { id: 'bad', status: 400, code: 'invalid_json' },
    ]);
    expect(gateway.logs.join()).not.toMatch(new RegExp(`secret-|${ADMIN_KEY}|sig=`));
  });
});
