import { expect, test } from 'vitest';
import { kindOf } from '../../src/base/errors/codes.ts';
import { Spill } from '../../src/consumers/diff/rows/spill.ts';
import { createJson, readJson } from '../../src/lake/json-blob.ts';
import { memoryLake } from '../support/memory-lake.ts';

async function read(record: unknown, newest?: number) {
  const lake = memoryLake();
  if (record instanceof Buffer) await lake.create('system/a.json', record, { contentType: '' });
  else await createJson(lake, 'system/a.json', record);
  return (await readJson(lake, 'system/a.json', newest)).value;
}

test('a record is read up to the newest format that its reader knows', async () => {
  expect(await read({ format: 1, a: 1 })).toEqual({ format: 1, a: 1 });
  expect(await read({ format: 1 }, 2)).toEqual({ format: 1 });
  expect(await read({ format: 2 }, 2)).toEqual({ format: 2 });
});

test('a newer record is refused with an error that callers wait out', async () => {
  await expect(read({ format: 2 })).rejects.toMatchObject({
    code: 'state_unreadable',
    message:
      'system/a.json has format 2, and this release reads up to format 1. Deploy the newer release that wrote it.',
  });
  await expect(read({ format: 10 }, 2)).rejects.toThrow('has format 10');
  expect(kindOf('state_unreadable')).toBe('unavailable');
});

test.each([
  [{}],
  [null],
  [[]],
  [{ format: 0 }],
  [{ format: -1 }],
  [{ format: 0.5 }],
  [{ format: 'csv' }],
  [{ format: [1] }],
  [{ format: true }],
  [Buffer.from('{"format":1')],
])('%j has no format, and is refused', async (record) => {
  await expect(read(record)).rejects.toMatchObject({ code: 'state_unreadable' });
});

test("a comparison's working file of a newer format is refused", async () => {
  const lake = memoryLake();
  const spill = new Spill(lake, { began: 1, subject: 'a' }, []);
  await spill.write('page', Buffer.from('rows'));
  expect(await spill.read('page')).toHaveLength(4);
  for (const blob of lake.blobs.values()) blob.metadata.format = '2';
  await expect(spill.read('page')).rejects.toMatchObject({ code: 'state_unreadable' });
});
