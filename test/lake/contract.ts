import { randomBytes, randomUUID } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { afterAll, describe, expect, it } from 'vitest';
import { BlobChanged } from '../../src/lake/errors.ts';
import type { Lake } from '../../src/lake/lake.ts';
import { everyItem } from '../../src/lake/pages.ts';
import { blobAddress } from '../../src/lake/paths.ts';
import { pathsIn, textIn } from '../support/lake.ts';

const TEXT = { contentType: 'text/plain' };
const bytes = (text: string) => Buffer.from(text);
const times = <T>(count: number, make: (index: number) => T) =>
  Promise.all(Array.from({ length: count }, (_, index) => make(index)));

async function foldersIn(lake: Lake, prefix: string, limit?: number) {
  const found: string[] = [];
  for await (const folder of everyItem((cursor) => lake.folders(prefix, { cursor, limit })))
    found.push(folder);
  return found;
}

/** Directories too, which a hierarchical namespace keeps after their files. */
async function removeAll(lake: Lake, folder: string) {
  for (const inner of await foldersIn(lake, folder)) await removeAll(lake, inner);
  await Promise.all((await pathsIn(lake, folder)).map((path) => lake.remove(path)));
  await lake.remove(folder.slice(0, -1));
}

/**
 * What every `Lake` promises. It touches nothing outside a scratch folder, which it removes. Only
 * Azure has leases and encodings, which the tests set through the container's `sasUrl`.
 */
export function lakeContract(
  target: () => { lake: Lake; sasUrl?: string },
  { isAzure = true } = {}
) {
  const scratch = `lakegate-test-${randomUUID()}/`;
  const fresh = () => ({ lake: target().lake, path: scratch + randomUUID() });
  const holding = async (text: string) => {
    const { lake, path } = fresh();
    await lake.create(path, bytes(text), TEXT);
    return { lake, path, etag: (await lake.head(path))?.etag as string };
  };

  afterAll(async () => {
    const { lake } = target();
    await removeAll(lake, scratch);
    expect(await pathsIn(lake, scratch)).toEqual([]);
  });

  describe('create', () => {
    it('writes once, and then tells what is there', async () => {
      const { lake, path } = fresh();
      expect(await lake.create(path, bytes('one'), TEXT)).toEqual({ created: true });
      const existing = await lake.head(path);
      expect(existing).toMatchObject({ path, size: 3, contentType: 'text/plain' });
      expect(Math.abs(Number(existing?.modified) - Date.now())).toBeLessThan(15 * 60_000);
      expect(await lake.create(path, bytes('other'), TEXT)).toEqual({ created: false, existing });
      expect(await textIn(lake, path)).toBe('one');
    });

    it('has one winner in a race', async () => {
      const { lake, path } = fresh();
      const results = await times(12, (index) => lake.create(path, bytes(`${index}`), TEXT));
      expect(results.filter(({ created }) => created)).toHaveLength(1);
      expect(await textIn(lake, path)).toBe(`${results.findIndex(({ created }) => created)}`);
    });

    it.each([0, 1, 1024 * 1024 + 1])('keeps %i bytes exactly', async (size) => {
      const { lake, path } = fresh();
      const body = randomBytes(size);
      await lake.create(path, body, TEXT);
      expect(body.equals((await lake.read(path))?.bytes as Buffer)).toBe(true);
      const opened = await lake.open(path);
      expect(opened?.size).toBe(size);
      expect(body.equals(Buffer.from(await new Response(opened?.body).arrayBuffer()))).toBe(true);
    });

    it('keeps any text as metadata, in a read and in a listing', async () => {
      const { lake, path } = fresh();
      const metadata = {
        spaces: '  a  b  ',
        escapes: '100% %41 <&> "q" \'&amp;',
        lines: 'a\r\nb\t\0',
        world: 'Zoë 東京 😀',
        number: '007',
        flag: 'true',
        long_1: 'x'.repeat(7000),
      };
      await lake.create(`${path}/a`, bytes(''), {
        ...TEXT,
        metadata: { ...metadata, half: 'a\ud83d' },
      });
      const info = await lake.head(`${path}/a`);
      expect(info?.metadata).toMatchObject({ ...metadata, half: 'a\uFFFD' });
      const listed = everyItem((cursor) => lake.list(`${path}/`, { cursor }));
      expect((await listed.next()).value).toEqual(info);
    });
  });

  describe('replace', () => {
    it('has one winner for a version, and replaces the metadata too', async () => {
      const { lake, path, etag } = await holding('old');
      const won = await times(8, (n) =>
        lake.replace(path, bytes(`${n}`), { ...TEXT, metadata: { [`by${n}`]: 'x' } }, etag)
      );
      expect(won.filter(Boolean)).toHaveLength(1);
      const winner = won.indexOf(true);
      expect(await textIn(lake, path)).toBe(`${winner}`);
      const { metadata = {} } = (await lake.head(path)) ?? {};
      expect(Object.keys(metadata).sort()).toEqual([`by${winner}`, 'write']);
    });

    it('does not bring back what was removed', async () => {
      const { lake, path, etag } = await holding('old');
      await lake.remove(path);
      expect(await lake.replace(path, bytes('new'), TEXT, etag)).toBe(false);
      expect(await lake.head(path)).toBeUndefined();
    });
  });

  describe('remove', () => {
    it('leaves a newer version, and takes one that has gone for removed', async () => {
      const { lake, path, etag } = await holding('old');
      await lake.replace(path, bytes('new'), TEXT, etag);
      await lake.removeVersion({ path, etag });
      expect(await textIn(lake, path)).toBe('new');
      const version = await lake.head(path);
      await lake.removeVersion(version);
      await lake.removeVersion(version);
      expect(await lake.head(path)).toBeUndefined();
    });
  });

  describe('blocks', () => {
    it('show only once committed, in the order given', async () => {
      const { lake, path } = fresh();
      const blocks = await times(4, (n) =>
        lake.stageBlock(`${path}/f`, bytes(['ab', '', 'c', 'def'][n]))
      );
      expect([await lake.head(`${path}/f`), await pathsIn(lake, `${path}/`)]).toEqual([
        undefined,
        [],
      ]);
      const options = { contentType: 'text/csv', metadata: { id: 'é' } };
      expect(await lake.commitBlocks(`${path}/f`, blocks.reverse(), options)).toEqual({
        created: true,
      });
      expect(await lake.head(`${path}/f`)).toMatchObject({ size: 6, ...options });
      expect(await textIn(lake, `${path}/f`)).toBe('defcab');
    });

    it('of racing writers never mix', async () => {
      const { lake, path } = fresh();
      const staged = await times(5, (n) => times(3, () => lake.stageBlock(path, bytes(`${n}`))));
      const results = await times(5, (n) => lake.commitBlocks(path, staged[n], TEXT));
      expect(results.filter(({ created }) => created)).toHaveLength(1);
      expect(await textIn(lake, path)).toBe(
        `${results.findIndex(({ created }) => created)}`.repeat(3)
      );
    });

    it('leave an existing blob as it is', async () => {
      const { lake, path, etag } = await holding('first');
      const block = await lake.stageBlock(path, bytes('second'));
      expect(await lake.commitBlocks(path, [block], TEXT)).toMatchObject({ existing: { etag } });
      expect(await textIn(lake, path)).toBe('first');
    });

    it('replace only the version that is named', async () => {
      const { lake, path, etag } = await holding('first');
      const stage = async (text) => [await lake.stageBlock(path, bytes(text))];
      expect(await lake.replaceBlocks(path, await stage('second'), TEXT, etag)).toBe(true);
      expect(await lake.replaceBlocks(path, await stage('third'), TEXT, etag)).toBe(false);
      expect(await textIn(lake, path)).toBe('second');
    });

    it('make an empty blob from none, and nothing from one that was not staged', async () => {
      const { lake, path } = fresh();
      const elsewhere = await lake.stageBlock(`${path}-b`, bytes('x'));
      await lake.commitBlocks(`${path}-b`, [elsewhere], TEXT);
      await expect(lake.commitBlocks(path, [elsewhere], TEXT)).rejects.toThrow('lost the blocks');
      expect(await lake.commitBlocks(path, [], TEXT)).toEqual({ created: true });
      expect(await textIn(lake, path)).toBe('');
    });
  });

  describe('reading', () => {
    it.each([
      ['0123456789', { offset: 2, length: 3 }, '234'],
      ['0123456789', { length: 1 }, '0'],
      ['0123456789', { offset: 7 }, '789'],
      ['0123456789', { offset: 8, length: 100 }, '89'],
      ['0123456789', { offset: 10, length: 5 }, ''],
      ['0123456789', { offset: 99 }, ''],
      ['0123456789', { offset: 3, length: 0 }, ''],
      ['', { length: 5 }, ''],
    ])('of %j takes %j, and tells the whole size', async (text, range, part) => {
      const { lake, path } = await holding(text);
      const blob = await lake.read(path, range);
      expect([blob?.size, Buffer.from(blob?.bytes)]).toEqual([text.length, bytes(part)]);
    });

    it('fills a buffer from one version, wholly or not at all', async () => {
      const { lake, path, etag } = await holding('0123456789');
      const target = Buffer.alloc(4);
      await lake.readInto({ path, etag }, 3, target);
      expect(String(target)).toBe('3456');
      await expect(lake.readInto({ path, etag }, 7, target)).rejects.toMatchObject({
        code: 'lake_unavailable',
      });
      await lake.replace(path, bytes('9876543210'), TEXT, etag);
      await expect(lake.readInto({ path, etag }, 3, target)).rejects.toThrow(BlobChanged);
    });

    it('notices that the version has changed or gone', async () => {
      const { lake, path, etag: ifMatch } = await holding('old');
      expect(Buffer.from((await lake.read(path, { offset: 1, ifMatch }))?.bytes)).toEqual(
        bytes('ld')
      );
      await lake.replace(path, bytes('new'), TEXT, ifMatch);
      await expect(lake.read(path, { offset: 1, ifMatch })).rejects.toThrow(BlobChanged);
      await expect(lake.open(path, { ifMatch })).rejects.toThrow(BlobChanged);
      await lake.remove(path);
      await expect(lake.read(path, { ifMatch })).rejects.toThrow(BlobChanged);
    });

    it('finds no file where there is nothing, or a folder', async () => {
      const { lake, path } = fresh();
      await lake.create(`${path}/file`, bytes('x'), TEXT);
      for (const empty of [path, `${path}/other`, `${path}/no/folder`]) {
        const found = [
          lake.head(empty),
          lake.read(empty),
          lake.read(empty, { length: 4 }),
          lake.open(empty),
        ];
        expect(await Promise.all(found)).toEqual(Array(4).fill(undefined));
        await lake.remove(empty);
      }
      expect(await textIn(lake, `${path}/file`)).toBe('x');
    });
  });

  describe('listing', () => {
    it('gives each file and each folder once, over pages of any size', async () => {
      const { lake, path } = fresh();
      const names = ['a-1', 'a/1', 'a/b/2', 'a/b/3', 'ab', 'b/4', 'c/d/e/5', 'z'];
      await times(names.length, (n) => lake.create(`${path}/${names[n]}`, bytes(''), TEXT));
      for (const limit of [1, 3, 9999]) {
        const found: string[] = [];
        for await (const blob of everyItem((cursor) => lake.list(`${path}/`, { cursor, limit }))) {
          found.push(blob.path.slice(path.length + 1));
        }
        expect(found.sort()).toEqual(names);
        expect(await foldersIn(lake, `${path}/`, limit)).toEqual(
          ['a/', 'b/', 'c/'].map((name) => `${path}/${name}`)
        );
      }
      expect(await pathsIn(lake, `${path}/a`)).toHaveLength(5);
      expect(await pathsIn(lake, `${path}/a/b/`)).toEqual([`${path}/a/b/2`, `${path}/a/b/3`]);
      expect(await pathsIn(lake, `${path}/none/`)).toEqual([]);
    });
  });

  describe('names', () => {
    it('are kept as they are, and apart', async () => {
      const { lake, path } = fresh();
      const names = [
        'a',
        'A',
        'a b',
        'a+b',
        'a%20b',
        '100%',
        '%2e%2e',
        'q?x=1&y',
        '#1',
        '<a>&amp;"\'',
        'é',
        'e\u0301',
        '東京😀',
        '~7E',
        '.hidden',
        '007',
        'a;b,c=d:e@',
        'x'.repeat(250),
      ];
      const paths = names.map((name) => `${path}/${name}`);
      await times(paths.length, (n) => lake.create(paths[n], bytes(names[n]), TEXT));
      expect((await pathsIn(lake, `${path}/`)).sort()).toEqual([...paths].sort());
      expect(await times(paths.length, (n) => textIn(lake, paths[n]))).toEqual(names);
      expect(await pathsIn(lake, `${path}/a+`)).toEqual([`${path}/a+b`]);
      await times(paths.length, (n) => lake.remove(paths[n]));
      expect(await pathsIn(lake, `${path}/`)).toEqual([]);
    });

    it.each(['a.', '..', 'a//b', 'a\\b', 'a\nb', 'x'.repeat(1024)])('refuse %#', async (name) => {
      const { lake } = fresh();
      const path = scratch + name;
      for (const call of [
        () => lake.create(path, bytes(''), TEXT),
        () => lake.read(path),
        () => lake.remove(path),
      ]) {
        await expect(call()).rejects.toMatchObject({ code: 'invalid_path' });
      }
    });
  });

  if (!isAzure) return;

  async function leased(onTestFinished) {
    const { lake, path, etag } = await holding('kept');
    const [container, sas] = target().sasUrl.split('?');
    const id = randomUUID();
    const lease = (action: string, headers: object) =>
      fetch(`${blobAddress(container, path)}?comp=lease&${sas}`, {
        method: 'PUT',
        headers: { 'x-ms-lease-action': action, ...headers },
      });
    await lease('acquire', { 'x-ms-proposed-lease-id': id, 'x-ms-lease-duration': '60' });
    onTestFinished(() => lease('release', { 'x-ms-lease-id': id }));
    return { lake, path, etag };
  }

  describe('what other tools do to a blob', () => {
    it('fails on a blob that is leased', async ({ onTestFinished }) => {
      const { lake, path, etag } = await leased(onTestFinished);
      await expect(lake.remove(path)).rejects.toThrow('LeaseIdMissing');
      await expect(lake.removeVersion({ path, etag })).rejects.toThrow('LeaseIdMissing');
    });

    it('finds the path of a leased blob taken, though it takes no block', async (test) => {
      const { lake, path, etag } = await leased(test.onTestFinished);
      const block = await lake.stageBlock(path, bytes('second'));
      expect(await lake.commitBlocks(path, [block], TEXT)).toMatchObject({ existing: { etag } });
    });

    it('gives the stored bytes of a blob with a Content-Encoding', async () => {
      const { lake, path } = fresh();
      const body = gzipSync('row\n'.repeat(1000));
      const [container, query] = target().sasUrl.replace('.dfs.', '.blob.').split('?');
      const headers = { 'x-ms-blob-type': 'BlockBlob', 'x-ms-blob-content-encoding': 'gzip' };
      const address = blobAddress(container.replace(/\/$/, ''), path);
      expect((await fetch(`${address}?${query}`, { method: 'PUT', headers, body })).status).toBe(
        201
      );
      expect(await lake.read(path)).toMatchObject({ size: body.length, bytes: body });
      expect((await lake.read(path, { offset: 5, length: 9 }))?.bytes).toEqual(
        body.subarray(5, 14)
      );
      expect(Buffer.from(await new Response((await lake.open(path))?.body).arrayBuffer())).toEqual(
        body
      );
    });
  });
}
