import { describe, expect, test } from 'vitest';
import { canonicalize } from '../../src/canonical/index.ts';
import { textOf, valueAt } from '../../src/canonical/walk.ts';
import { FRAME_BYTES, SEALED_FRAME_BYTES, Seal } from '../../src/pipeline/redaction/index.ts';
import { hmac, redactor, redactorFor, secret, text } from './support.ts';

describe('redaction', () => {
  test('keeps and hashes numbers exactly', () => {
    const record = Buffer.from('{"a":9007199254740993,"b":9007199254740993,"c":1e400}\n');
    expect(text(redactor({ hash: ['/a'] }).records(record, 'ndjson'))).toBe(
      `{"a":"${hmac('9007199254740993')}","b":9007199254740993,"c":1e400}\n`
    );
  });

  test('finds a name in any spelling, in every format', () => {
    const records = Buffer.from('{"Card Number":"1","n":"2"}\n{"CARD-NUMBER":"1"}\n{"n":"3"}\n');
    const subject = redactor({ drop: ['/card_number'] });
    expect(text(subject.records(records, 'csv'))).toBe('{"n":"2"}\n{}\n{"n":"3"}\n');
    expect(text(subject.records(records, 'ndjson'))).toBe('{"n":"2"}\n{}\n{"n":"3"}\n');
    const nested = redactor({ drop: ['/user/card_number', '/**/café'] });
    const sent =
      '{"CAFE\u0301":1,"USER":{"card":1,"card\\tnumber":1,"cardNumber":1,"cardNumbers":1}}\n';
    expect(text(nested.records(Buffer.from(sent), 'ndjson'))).toBe(
      '{"USER":{"card":1,"cardNumbers":1}}\n'
    );
  });

  test('takes a leading underscore in a pointer at its word, except in a table', () => {
    const record = Buffer.from('{"_ID":1,"_email":{"a":1,"b":1},"email":{"a":1,"b":1},"id":2}\n');
    const subject = redactor({ drop: ['/_id', '/email/a', '/_email/b'] });
    expect(text(subject.records(record, 'ndjson'))).toBe('{"_email":{},"email":{"b":1},"id":2}\n');
    expect([subject.fieldAround('/_Id'), subject.fieldAround('/id')]).toEqual(['/_Id', undefined]);
    expect(text(subject.records(Buffer.from('{"id":"2"}\n'), 'csv'))).toBe('{}\n');
  });

  test.each(['email\u200b', '\u200eE\u00admail', "'email'"])('finds the column %j', (name) => {
    const record = Buffer.from(`${JSON.stringify({ [name]: 'ada' })}\n`);
    expect(text(redactor({ drop: ['/email'] }).records(record, 'csv'))).toBe('{}\n');
  });

  test('takes the elements of a posted array for records, as a batch does', () => {
    const subject = redactor({ drop: ['/email'], hash: ['/cards'] });
    const landed = (json: string) => JSON.parse(text(subject.document(canonicalize(json))));
    expect(landed('[{"email":"ada","to":{"email":"x"}}]')).toEqual([{ to: { email: 'x' } }]);
    expect(landed('{"0":{"email":"x"}}')).toEqual({ 0: { email: 'x' } });
    expect(subject.fieldAround('/0/cards/4111')).toBe('/0/cards');
  });

  test.each(['ndjson', 'yaml'] as const)('does so in an array among %s records', (format) => {
    const records = Buffer.from('[{"email":"ada"}]\n{"0":{"email":"x"},"email":"ada"}\n');
    expect(text(redactor({ drop: ['/email'] }).records(records, format))).toBe(
      '[{}]\n{"0":{"email":"x"}}\n'
    );
  });

  test('lets a mapping take both an object and its member, beside a pointer for any level', () => {
    const mapping = { fields: { customer: 'user', id: '/user/id' } };
    const losesUser = (...drop: string[]) =>
      redactorFor({ '*': { sensitive: { secret: 'PII', drop }, mapping } }).losesByMoving(
        ['user'],
        ['customer'],
        'object'
      );
    expect(losesUser('/**/password')).toBe(false);
    expect(losesUser('/**/password', '/id')).toBe(true);
  });

  test.each([
    [{ email: 'Mail Adresse' }, 'csv', '{"MAIL_ADRESSE":"ada","n":"1"}', '{"n":"1"}'],
    [{ email: { from: 'mail' } }, 'ndjson', '{"Mail":1,"mail":"ada","n":1}', '{"n":1}'],
    [{ email: '/user/mail' }, 'ndjson', '{"user":{"id":1,"mail":"ada"}}', '{"user":{"id":1}}'],
    [{ to: 'user' }, 'ndjson', '{"user":{"id":1,"phone":"1"}}', '{"user":{"id":1}}'],
    [{ email: '/u/mail', u: {} }, 'ndjson', '{"u":{"mail":"ada"}}', '{"u":{}}'],
    [{ to: '/to/data' }, 'ndjson', '{"to":{"data":{"phone":"1"}}}', '{"to":{"data":{}}}'],
    [{ email: '/u/mail', u: '/u/id' }, 'ndjson', '{"u":{"mail":"ada"}}', '{"u":{}}'],
    [{ email: 'Name', name: 'Firm' }, 'csv', '{"email":"ada","name":"x"}', '{"name":"x"}'],
  ] as const)('finds what the mapping %j takes a field from', (fields, format, sent, landed) => {
    const subject = redactorFor({
      'shop/*': { sensitive: { secret: 'PII', drop: ['/email', '/to/phone'] } },
      '*/orders': { mapping: { fields } },
    });
    expect(text(subject.records(Buffer.from(`${sent}\n`), format))).toBe(`${landed}\n`);
  });

  test('adds up the fields of all patterns, each with its own secret', () => {
    const subject = redactorFor({
      '*': { sensitive: { secret: 'WIDE', drop: ['/a'], hash: ['/b', '/c'] } },
      'shop/orders': { sensitive: { secret: 'PII', hash: ['/a', '/c'] } },
    });
    const record = subject.records(Buffer.from('{"a":1,"b":2,"c":3}\n'), 'ndjson');
    expect(JSON.parse(text(record))).toEqual({ b: hmac('2', 'WIDE'), c: hmac('3') });
  });

  test.each(['email', '$.email', '/e*', '/email/', '/a~b', ''])('refuses the pointer %j', (bad) => {
    expect(() => redactor({ drop: [bad] })).toThrow(/Pointer|wildcard|slash/);
  });

  test('refuses a payload that its hashes would blow up', () => {
    const json = canonicalize(`[${'1,'.repeat(260_000)}1]`);
    expect(() => redactor({ hash: ['/*'] }).document(json)).toThrow(/past 16777216 bytes/);
  }, 60_000);
});

test('a pointer finds exact values', () => {
  const json = canonicalize('{"a":[{"x":"]"},{"b/c":12345678901234567890}],"s":"\\u0041\\n"}');
  const at = (pointer: string) => valueAt(json, pointer);
  expect(['/a/1/b~1c', '/s'].map((each) => textOf(at(each) as Uint8Array))).toEqual([
    '12345678901234567890',
    'A\n',
  ]);
  expect(['/a/2', '/a/01', '/s/0', '/b'].map(at)).toEqual(Array(4).fill(undefined));
});

describe('a seal', () => {
  const seal = new Seal({ secret }, 'PII');
  const plain = Buffer.alloc(2 * FRAME_BYTES + 5, 'ada@example.com');

  test('opens whole or by frames, however it was closed', () => {
    const sealed = Buffer.concat([
      seal.close(plain.subarray(0, FRAME_BYTES)),
      seal.close(plain.subarray(FRAME_BYTES), FRAME_BYTES),
    ]);
    expect(sealed.includes('ada@')).toBe(false);
    const tail = Buffer.from(sealed.subarray(SEALED_FRAME_BYTES));
    expect(plain.subarray(FRAME_BYTES).equals(seal.open(tail, FRAME_BYTES))).toBe(true);
    expect(plain.equals(seal.open(sealed))).toBe(true);
  });

  test('refuses another secret, a changed byte and a moved frame', () => {
    const changed = seal.close(plain);
    changed[100] ^= 1;
    expect(() => seal.open(changed)).toThrow(/PII/);
    expect(() => new Seal({ secret }, 'OTHER').open(seal.close(plain))).toThrow(/OTHER/);
    expect(() => seal.open(seal.close(plain).subarray(SEALED_FRAME_BYTES))).toThrow(/PII/);
  });
});
