import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseConfigFile } from '../../src/operations/config/parse.ts';
import { configSchema } from '../../src/operations/config/schema.ts';

const section = new RegExp(`^(${Object.keys(configSchema.shape).join('|')}):`, 'm');
const examples = readdirSync('docs')
  .filter((page) => page.endsWith('.md'))
  .flatMap((page) =>
    Array.from(
      readFileSync(`docs/${page}`, 'utf8').matchAll(/```yaml\n(.*?)```/gs),
      ([, text]) => ({ page, text })
    )
  )
  // Another program's file is named on its first line.
  .filter(({ text }) => section.test(text) && !/^# (?!lakegate)[\w-]+\.yaml\n/.test(text));

test('each configuration that the documentation shows is valid by itself', () => {
  expect(examples.length).toBeGreaterThan(10);
  for (const { page, text } of examples)
    expect.soft(() => parseConfigFile(text, page)).not.toThrow();
});
