import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { buildContracts } from '../../../src/apps/cli/project/contracts.ts';
import { readSchemaFile } from '../../../src/apps/cli/project/schema-files.ts';
import { compileInProcess } from '../../../src/contracts/validation/in-process.ts';
import { parseConfigFile } from '../../../src/operations/config/parse.ts';
import { bytesOf } from './support.ts';

function folderWith(files: Record<string, string>) {
  const folder = mkdtempSync(join(tmpdir(), 'lakegate-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

async function build(contract: object, files: Record<string, string>) {
  const config = parseConfigFile(
    JSON.stringify({ streams: { '*': { contract } } }),
    'lakegate.json'
  ).config;
  return buildContracts({ config, folder: folderWith(files) });
}

describe('building contracts', () => {
  const versionOf = async (file: string, files: Record<string, string>) =>
    Object.keys((await build({ file }, files)).modules).join();

  test('a version follows the meaning of a file and its references, not their layout', async () => {
    const version = await versionOf('a.json', { 'a.json': '{"$ref":"b.json"}', 'b.json': '{}' });
    const files = { 'a.yml': '# why\n$ref: b.json', 'b.json': '\ufeff{ }\r\n' };
    expect(await versionOf('a.yml', files)).toBe(version);
    expect(await versionOf('a.yml', { ...files, 'b.json': 'false' })).not.toBe(version);
  });

  test('a misspelt keyword fails the build, also in a file that is referred to', async () => {
    const files = { 'a.json': '{"items":{"$ref":"b.yaml"}}', 'b.yaml': 'requried: [a]' };
    await expect(build({ file: 'a.json' }, files)).rejects.toThrow(
      /^a\.json: At b\.yaml#, "requried" .* Did you mean "required"\?/
    );
  });

  test('a definition that many contracts use is built in once', async () => {
    const user = (name: string) => `{"required":["${name}"],"items":{"$ref":"../common.json"}}`;
    const files = {
      'a/x.json': user('x'),
      'b/y.z.json': user('y'),
      'common.json': '{"const":"§"}',
    };
    const { modules, expression } = await build({ file: '{source}/{type}.json' }, files);
    expect(expression.match(/"[^"]+"/g)).toEqual(['"a/x.json"', '"b/y.z.json"']);
    expect(Object.values(modules).filter((code) => code.includes('§'))).toHaveLength(1);
  });

  test.each([
    [{ file: 'b.json' }, '{}', 'no such file'],
    [{ file: 'none/{type}.json' }, '{}', 'no such file'],
    [{ file: '{name}.json' }, '{}', 'only placeholders'],
    [{ file: 'a.json', subject: 'a' }, '{}', 'either a file or a subject'],
    [{ file: 'a.json' }, '{\n"a":1,\n"a":2}', 'a.json:3:1'],
    [{ file: 'a.json' }, '{"minimum":"1"}', 'a.json: The schema is not valid'],
    [{ file: 'a.json' }, '{"$ref":"gone.json"}', 'gone.json'],
    [{ file: 'a.json' }, '{"items":{"$ref":"https://example.org/a"}}', 'nothing is fetched'],
  ])('%j with %j fails', async (contract, text, reason) => {
    await expect(build(contract, { 'a.json': text })).rejects.toThrow(reason);
  });

  test.each([
    [
      'in a circle',
      {
        'a/s.json': '{"type":"array","items":{"$ref":"../b c/t.json"}}',
        'b c/t.json': '{"$ref":"../a/s.json"}',
      },
    ],
    [
      'by the address of their site',
      {
        'a/s.json':
          '{"$id":"https://example.com/v1/a/s.json","items":{"$ref":"https://example.com/v1/t.json"}}',
        't.json': '{"$id":"https://example.com/v1/t.json","type":"array"}',
      },
    ],
    [
      'by an id that leaves out ".json"',
      {
        'a/s.json': '{"$id":"https://example.com/s.json","items":{"$ref":"t#/definitions/list"}}',
        'a/t.json': '{"$id":"https://example.com/t","definitions":{"list":{"type":"array"}}}',
      },
    ],
    [
      'by an id on another site',
      {
        'a/s.json': '{"items":{"$ref":"https://example.org/v2/t.json"}}',
        'a/t.json': '{"$id":"https://example.org/v2/t.json","type":"array"}',
      },
    ],
    [
      'and a namesake does not replace an id in the file',
      {
        'a/s.json': '{"items":{"$ref":"t"},"definitions":{"t":{"$id":"t","type":"array"}}}',
        'a/t.json': '{"$id":"t","type":"number"}',
      },
    ],
  ])('files may refer to each other %s', async (_, files) => {
    const validator = await compileInProcess(
      await readSchemaFile(join(folderWith(files), 'a/s.json'))
    );
    expect(await validator.checkDocument(bytesOf('[[],1]'))).toMatchObject([{ pointer: '/1' }]);
  });
});
