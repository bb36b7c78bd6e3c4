import { expect, test } from 'vitest';
import { LakegateError } from '../../../src/base/errors/error.ts';
import { pause } from '../../../src/base/time.ts';
import { MAX_REFERENCES } from '../../../src/contracts/registry/references.ts';
import { register } from '../../../src/contracts/registry/registration.ts';
import { Registry } from '../../../src/contracts/registry/registry.ts';
import { compileInProcess } from '../../../src/contracts/validation/in-process.ts';
import { memoryLake } from '../../support/memory-lake.ts';

const titled = (title) => ({ type: 'JSON', text: JSON.stringify({ title }) });

test('a burst of registrations compiles each schema once, and one at a time', async () => {
  let running = 0;
  const overlaps = [];
  const registry = new Registry(memoryLake(), async (schema) => {
    overlaps.push(running++);
    await pause(5);
    running--;
    return compileInProcess(schema);
  });
  await Promise.all(Array.from({ length: 20 }, (_, n) => register(registry, 's', titled(`${n}`))));
  expect(overlaps).toEqual(Array(20).fill(0));
});

test.each([
  ['AVRO', '"int"'],
  ['PROTOBUF', 'syntax = "proto3"; message M {}'],
])('%s is refused when its contract would not compile', async (type, text) => {
  const lake = memoryLake();
  const registry = new Registry(lake, () =>
    Promise.reject(new LakegateError('invalid_schema', ''))
  );
  await expect(register(registry, 's', { type, text })).rejects.toMatchObject({
    code: 'invalid_schema',
  });
  expect(lake.blobs.size).toBe(0);
});

test('references are counted with the indirect ones', async () => {
  const registry = new Registry(memoryLake(), compileInProcess);
  await register(registry, 'leaf', titled('leaf'));
  const references = Array.from({ length: MAX_REFERENCES }, (_, n) => ({
    name: `${n}.json`,
    subject: 'leaf',
    version: 1,
  }));
  await register(registry, 'branch', { ...titled('branch'), references });
  const root = {
    ...titled('root'),
    references: [{ name: 'b.json', subject: 'branch', version: 1 }],
  };
  await expect(register(registry, 'root', root)).rejects.toThrow('at most 500 references');
});
