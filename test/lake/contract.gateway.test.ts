import { gzipSync } from 'node:zlib';
import { afterAll, beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { freshLake, pathsIn, textIn } from '../support/lake.ts';
import { type Fault, startProxy } from '../support/proxy.ts';
import { lakeContract } from './contract.ts';
import { startLakeWorker } from './in-workerd.ts';

const TEXT = { contentType: 'text/plain' };
const BODY = Buffer.from('0123456789');

const worker = await startLakeWorker();
afterAll(() => worker.stop());

const at = (sasUrl: string) => ({ sasUrl, lake: worker.connect({ LAKE_SAS_URL: sasUrl }) });

describe('Azurite', () => {
  let target: ReturnType<typeof at>;
  beforeAll(async () => {
    target = at((await freshLake()).sasUrl);
  });
  lakeContract(() => target);
});

describe("Azurite under ADLS's rules", async () => {
  const proxy = await startProxy((await freshLake()).sasUrl, { adls: true });
  const { lake, sasUrl } = at(proxy.sasUrl);
  afterAll(() => proxy.stop());

  describe('contract', () => lakeContract(() => ({ lake, sasUrl })));

  it('is left with no directory by the contract', async () => {
    const pages = await Promise.all([1, 2, 3].map(() => lake.folders('')));
    expect(pages.flatMap(({ items }) => items)).toEqual([]);
    expect(pages.filter(({ cursor }) => cursor)).toHaveLength(1);
  });

  it('refuses a file and a folder of one name', async () => {
    await lake.create('both/file', BODY, TEXT);
    for (const path of ['both', 'both/file/inner']) {
      await expect(lake.create(path, BODY, TEXT)).rejects.toMatchObject({ code: 'invalid_path' });
    }
    await expect(lake.list('both/file/')).rejects.toMatchObject({ code: 'invalid_path' });
  });

  it.each([
    [{ big: 'é'.repeat(1400) }, 'MetadataTooLarge'],
    [{ 'a-b': 'x' }, 'InvalidMetadata'],
  ])('does not repeat a write with bad metadata %#', async (metadata, code) => {
    proxy.requests.length = 0;
    await expect(lake.create('meta', BODY, { ...TEXT, metadata })).rejects.toThrow(code);
    expect(proxy.requests).toHaveLength(1);
  });

  it('refuses a cursor of its own making', async () => {
    await expect(lake.list('', { cursor: 'x' })).rejects.toMatchObject({ code: 'invalid_request' });
  });

  it('enforces the rules that the lake never breaks', async () => {
    const put = (path: string, init: object = {}) =>
      fetch(sasUrl.replace('?', `/${path}?`), { method: 'PUT', body: 'x', ...init }).then(
        ({ status }) => status
      );
    expect(await put('dot./a')).toBe(400);
    expect(await put('a', { body: new Response('x').body, duplex: 'half' })).toBe(411);
    expect(await put('a', { headers: { 'if-match': '*' } })).toBe(412);
  });
});

describe('a faulty lake', async () => {
  const proxy = await startProxy((await freshLake()).sasUrl);
  const { lake } = at(proxy.sasUrl);
  afterAll(() => proxy.stop());
  beforeEach(() => inject());

  function inject(...faults: Fault[]) {
    proxy.fault = () => faults.shift();
  }

  it.each<Fault>(['lose-reply', 'corrupt', 'reset'])(
    'takes blocks in spite of %j',
    async (fault) => {
      inject(fault);
      const block = await lake.stageBlock(`${fault}`, BODY);
      inject(fault);
      expect(await lake.commitBlocks(`${fault}`, [block], TEXT)).toEqual({ created: true });
      expect(await textIn(lake, `${fault}`)).toBe('0123456789');
    }
  );

  it('knows its own replacement and removal when the reply was lost', async () => {
    await lake.create('own', BODY, TEXT);
    const etag = (await lake.head('own'))?.etag as string;
    inject('lose-reply');
    expect(await lake.replace('own', BODY, TEXT, etag)).toBe(true);
    inject('lose-reply');
    await lake.remove('own');
    expect(await lake.head('own')).toBeUndefined();
  });

  it('never passes half a body for the whole', async () => {
    await lake.create('cut/a', BODY, TEXT);
    inject('cut-body');
    expect(await textIn(lake, 'cut/a')).toBe('0123456789');
    inject('cut-body');
    expect(await pathsIn(lake, 'cut/')).toEqual(['cut/a']);
    inject('cut-body');
    await expect(lake.open('cut/a')).rejects.toThrow('Network connection lost');
  });

  it.each([
    { status: 403, code: 'UnauthorizedBlobOverwrite' },
    { status: 409, code: 'BlobImmutableDueToPolicy' },
    { status: 409, code: 'BlobArchived' },
    { status: 412, code: 'LeaseIdMissing' },
  ])('takes $code for "exists" on a create, and for a failure on a replace', async (fault) => {
    await lake.create('taken', BODY, TEXT);
    inject(fault);
    expect(await lake.create('taken', BODY, TEXT)).toMatchObject({ created: false });
    inject(fault);
    await expect(lake.replace('taken', BODY, TEXT, '"0x1"')).rejects.toThrow(fault.code);
  });

  it('does not take a missing container for a removed blob', async () => {
    inject({ status: 404, code: 'ContainerNotFound' });
    await expect(lake.remove('a')).rejects.toThrow('ContainerNotFound');
  });
});

it('fails to read, and does not pass on, a blob that was inflated on its way', async () => {
  const { sasUrl, lake: inNode } = await freshLake();
  const headers = { 'x-ms-blob-type': 'BlockBlob', 'x-ms-blob-content-encoding': 'gzip' };
  await fetch(sasUrl.replace('?', '/a?'), { method: 'PUT', headers, body: gzipSync(BODY) });
  await expect(inNode.read('a')).rejects.toThrow('AlteredBody');
});
