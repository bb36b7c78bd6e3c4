import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { settingPaths } from '../../src/operations/config/suggest.ts';

const page = readFileSync('docs/configuration.md', 'utf8');

it('lists every section, and every setting of a stream', () => {
  const names = settingPaths()
    .filter((path) => path.length === 1 || (path[0] === 'streams' && path.length === 3))
    .map((path) => path.at(-1));
  const listed = page.match(/^\|[^|]+/gm)?.join() ?? '';
  expect(names.filter((name) => !new RegExp(`\`${name}[.\`]`).test(listed))).toEqual([]);
});
