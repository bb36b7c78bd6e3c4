import fc from 'fast-check';
import { expect, test } from 'vitest';
import { configSchema } from '../../src/operations/config/schema.ts';
import { isForm, jsonOfForm } from '../../src/sources/webhooks/form.ts';
import { withoutTokens } from '../../src/sources/webhooks/tokens.ts';
import { fuzzing } from '../support/fuzzing.ts';

const FORM = 'application/x-www-form-urlencoded';
const jsonOf = (form: string, fields?: string[]) => String(jsonOfForm(Buffer.from(form), fields));
const without = (json: string, ...pointers: string[]) =>
  String(withoutTokens(Buffer.from(json), pointers));

test.each([
  ['a=007&b=&c&d=x+y%2B%zz&e=%C3%A9=\n', '{"a":"007","b":"","c":"","d":"x y+%zz","e":"é="}'],
  ['a=1&a=2&b[]=3', '{"a":["1","2"],"b":["3"]}'],
  ['a%5Bb%5D=1&a[c][0]=2&a[d][]=3', '{"a":{"b":"1","c":{"0":"2"},"d":["3"]}}'],
  ['a=1&a[b]=2', '{"a":"1","a[b]":"2"}'],
  ['d[email]=x&a=1&a[b]=2&l[]=3', '{"d":{"email":"x"},"l":["3"],"a":"1","a[b]":"2"}'],
  ['a[b]=2&a=1', '{"a[b]":"2","a":"1"}'],
  ['a[][b]=1&c[=2&d.e=3', '{"a[][b]":"1","c[":"2","d.e":"3"}'],
  ['__proto__[x]=1&n=%22%00', '{"__proto__":{"x":"1"},"n":"\\"\\u0000"}'],
  ['j={"n":12345678901234567890}&k=[1]', '{"j":{"n":12345678901234567890},"k":"[1]"}'],
  ['j=1,"k":2&l=1', '{"j":"1,\\"k\\":2","l":"1"}'],
])('the form %j is %s', (form, json) => {
  expect(isForm(Buffer.from(form), FORM)).toBe(true);
  expect(jsonOf(form, ['j'])).toBe(json);
});

test.each(['{"a":"b=c"}', '[{"a":"="}]', 'a: b=c', 'a,b=\n1,2', 'a=1\nb=2', '<a b="c"/>', ''])(
  '%j is no form, whatever its label',
  (body) => expect(isForm(Buffer.from(body), FORM)).toBe(false)
);

test('a form past the limits is refused', () => {
  expect(() => jsonOf('a=1&'.repeat(10_001))).toThrow('10000 fields');
  const deep = Array.from({ length: 400 }, (_, n) => `a${n}${'[b]'.repeat(32)}=1`);
  expect(() => jsonOf(deep.join('&'))).toThrow('10000 objects');
  expect(() => jsonOf(`a=${'b'.repeat(2 ** 21)}`)).toThrow('bytes of a form');
});

test('any fields come back as they were sent', () => {
  const text = fc.string({ unit: 'grapheme' });
  const name = text.filter((each) => !each.includes('['));
  const property = fc.property(fc.dictionary(name, text, { minKeys: 1 }), (fields) => {
    expect(JSON.parse(jsonOf(String(new URLSearchParams(Object.entries(fields)))))).toEqual(fields);
  });
  fc.assert(property, fuzzing(300));
});

test.each([
  ['{"token":"abcd","a":{"token":"kept"}}', '{"token":null,"a":{"token":"kept"}}'],
  ['{ "a": "token", "\\u0074oken" : "a\\"b" }', '{ "a": "token", "\\u0074oken" : null }'],
  ['{"token":"abcd","token":"efgh"}', '{"token":null,"token":null}'],
  ['{"token":["abcd","efgh"],"b":"kept"}', '{"token":[null,null],"b":"kept"}'],
  ['{"token":{"a":{"b":{"name" :"abcd"}}}}', '{"token":{"a":{"b":{"name" :null}}}}'],
  ['{"n":["kept","abcd","kept"]}', '{"n":["kept",null,"kept"]}'],
  ['{"a":NaN,"token":"cut off', '{"a":NaN,"token":null'],
  ['{"l":[{"u":"abcd"},{"v":"kept","u":"efgh"}]}', '{"l":[{"u":null},{"v":"kept","u":null}]}'],
])('the tokens go from %s', (json, left) => {
  expect(without(json, '/token', '/l/*/u', '/n/1')).toBe(left);
});

test('nothing but a token changes', () => {
  const property = fc.property(fc.jsonValue(), fc.jsonValue(), (before, after) => {
    const json = (token) => JSON.stringify({ before, token, after });
    expect(without(json('secret'), '/token')).toBe(json(null));
  });
  fc.assert(property, fuzzing(300));
});

test('a body in which tokens cannot be found is refused', () => {
  expect(() => without('token: abcd', '/token')).toThrow('only uncompressed JSON and forms');
});

test.each([
  [{ preset: 'sendgrid', split: false }, 'SendGrid sends arrays'],
  [{ preset: 'sendgrid', id: 'none' }, "point to each item's id"],
  [{ preset: 'slack', url: 'https://example.com' }, 'Only the preset twilio'],
  [{ preset: 'github', id: 'digest', ignore: ['a'] }, 'With id: digest'],
  [{ preset: 'github', challenge: { pointer: '/challenge' } }, 'when'],
])('the settings %j are refused', (webhook, words) => {
  const sources = { a: { webhook: { secrets: ['A'], ...webhook } } };
  expect(configSchema.safeParse({ sources }).error?.issues[0].message).toContain(words);
});
