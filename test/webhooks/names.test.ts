import { expect, test } from 'vitest';
import { streamOf } from '../../src/lake/stream.ts';
import { streamTypeOf } from '../../src/lake/stream-type.ts';
import { webhookSettings } from '../../src/operations/config/settings/webhooks.ts';
import { payloadOfForm } from '../../src/sources/webhooks/form.ts';

test('usual event names stay readable', () => {
  expect(
    ['invoice.paid', 'pull_request', 'a-b', 'orders/create'].map((each) => streamTypeOf(each))
  ).toEqual(['invoice.paid', 'pull_request', 'a-b', 'orders--create']);
  expect(streamTypeOf('orders/create', '/')).toBe('orders.create');
  expect(streamTypeOf('Order Paid')).toMatch(/^Order_Paid---[\da-f]{16}$/);
});

test.each(['.', '/'] as const)('every event name gets a legal type of its own, with %s', (sign) => {
  const grow = (names: string[]) => [
    '',
    ...names.flatMap((name) => [...'a-/._ '].map((c) => name + c)),
  ];
  const short = grow(grow(grow(grow(grow(['']))))).slice(1);
  const names = [...short, 'é', 'a\n', 'a'.repeat(128), 'a'.repeat(129), `${'a'.repeat(126)}/b`];
  const types = names.map((name) => streamOf('s', streamTypeOf(name, sign)));
  expect(new Set(types).size).toBe(names.length);
  const hashed = streamTypeOf('a b', sign);
  expect(streamTypeOf(hashed, sign)).not.toBe(hashed);
});

test('a form keeps a stray %, and is left alone when it has other fields', () => {
  const type = 'application/x-www-form-urlencoded';
  expect(payloadOfForm(Buffer.from('payload=5%zz%4'), type)?.toString()).toBe('5%zz%4');
  expect(payloadOfForm(Buffer.from('payload=1&more=2'), type)).toBeUndefined();
});

const general = {
  secrets: ['S'],
  signature: { header: 'S' },
  id: { pointer: '/id' },
  type: { value: 't' },
};

test.each([
  [{ secrets: ['S'] }, /or name a preset/],
  [{ preset: 'github', secrets: ['whsec_abc'] }, /name of a secret/],
  [{ preset: 'github', secrets: ['S'], signature: { header: 'S' } }, /preset decides/],
  [{ ...general, signature: { header: 'S', signed: '{id}' } }, /\{body\} once/],
  [{ ...general, signature: { header: 'S', signed: '{id}{body}' } }, /from a header/],
  [
    { ...general, signature: { header: 'S', signed: '{body}' }, timestamp: { header: 'T' } },
    /only if/,
  ],
])('refuses the settings %j', (settings, message) => {
  expect(() => webhookSettings.parse(settings)).toThrow(message);
});
