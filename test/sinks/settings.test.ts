import { expect, test } from 'vitest';
import { configSchema } from '../../src/operations/config/schema.ts';
import { checkDeliveries } from '../../src/operations/config/settings/sinks.ts';

const hook = (url: string) => ({ type: 'webhook', url, secrets: ['SECRET'] });

test.each([
  ['https://example.com/hook?a=1', true],
  ['http://127.0.0.1:8080/hook', true],
  ['HOOK_URL', true],
  ['http://example.com/hook', false],
  ['http://127.0.0.1.example.com/', false],
  ['http://localhost@example.com/', false],
  ['https://user:password@example.com/', false],
])('a webhook at %s is allowed: %s', (url, isAllowed) => {
  expect(configSchema.safeParse({ sinks: { out: hook(url) } }).success).toBe(isAllowed);
});

test.each([
  [['constructor'], 'No sink is named constructor'],
  [['out', { sink: 'out' }], 'out is listed twice'],
  [[{ sink: 'rows', kinds: ['batch.done'] }], 'takes no "kinds"'],
])('deliver: %j is refused', (deliver, message) => {
  const sinks = { out: hook('HOOK_URL'), rows: { type: 'table', sasUrl: 'TABLE' } };
  const result = configSchema
    .superRefine(checkDeliveries)
    .safeParse({ sinks, streams: { '*': { deliver } } });
  expect(result.error?.issues[0].message).toContain(message);
});
