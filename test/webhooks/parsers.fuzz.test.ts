import fc from 'fast-check';
import { expect, test } from 'vitest';
import { streamOf } from '../../src/lake/stream.ts';
import { streamTypeOf } from '../../src/lake/stream-type.ts';
import { configSchema } from '../../src/operations/config/schema.ts';
import { payloadOfForm } from '../../src/sources/webhooks/form.ts';
import { schemeOf } from '../../src/sources/webhooks/scheme.ts';
import { verifierOf } from '../../src/sources/webhooks/signature.ts';
import { deliveryIn, entryOf } from '../../src/sources/webhooks/spool/entry.ts';
import { fuzzing } from '../support/fuzzing.ts';
import { env, github, shopify, sources, standard, stripe } from './senders.ts';

const streams = { 'stripe/*': { sensitive: { secret: 'GITHUB', drop: ['/email'] } } };
const now = new Date();
const pipeline = {
  config: configSchema.parse({ sources, streams }),
  now: () => now,
  secret: (name: string) => env[name] ?? env.STANDARD,
};

function codeOf(work: () => unknown) {
  try {
    work();
    return 'accepted';
  } catch (error) {
    return error.code;
  }
}

const BODY = '{"id":"1","type":"a"}';
const signed = [
  await github('1', 'a', BODY),
  await shopify('1', 'a', BODY),
  stripe(BODY, { time: +now }),
  standard('1', BODY, { time: +now }),
];

const fragment = fc.string({
  unit: fc.constantFrom(...' ,;=.09afZ+/_-{}$\xff', 't=', 'v1=', 'v1,', 'sha256=', '{body}', '1e9'),
  maxLength: 4,
});
const edits = fc.array(fc.tuple(fc.nat(3), fc.nat(90), fc.nat(3), fragment), { maxLength: 3 });

test('edited headers get a refusal of their own, and never pass another body', () => {
  const seen = new Set();
  const property = fc.property(
    fc.constantFrom(...signed),
    edits,
    ({ source, headers }, changes) => {
      const edited = Object.entries(headers);
      for (const [which, at, removed, text] of changes) {
        const header = edited[which % edited.length];
        header[1] = header[1].slice(0, at) + text + header[1].slice(at + removed);
      }
      const scheme = schemeOf(pipeline.config, source);
      const verdictOn = (body: string) =>
        codeOf(() =>
          verifierOf(pipeline, scheme, { headers: new Headers(edited), url: '' })(Buffer.from(body))
        );
      seen.add(verdictOn(BODY));
      expect(verdictOn(`${BODY} `)).toMatch(/^(missing|stale|invalid)_signature$/);
    }
  );
  fc.assert(property, fuzzing(2000));
  expect([...seen].sort()).toEqual([
    'accepted',
    ...['invalid', 'missing', 'stale'].map((kind) => `${kind}_signature`),
  ]);
});

const text = fc.string({ unit: 'grapheme', minLength: 1, maxLength: 20 });
const maybe = fc.option(text, { nil: undefined });
const delivery = fc.record(
  {
    source: fc.constantFrom('github', 'stripe'),
    received: fc.date({ min: new Date(0), max: new Date('2200'), noInvalidDate: true }),
    body: fc.uint8Array(),
    ...{ id: maybe, type: maybe, contentType: maybe, contentEncoding: maybe },
  },
  { noNullPrototype: true }
);

test('a spool entry gives back its delivery, sealed or not', () => {
  const property = fc.property(delivery, (sent) => {
    const back = deliveryIn(pipeline, entryOf(pipeline, sent));
    expect({ ...back, body: new Uint8Array(back.body) }).toEqual(sent);
  });
  fc.assert(property, fuzzing(300));
});

test('a damaged spool entry is refused or keeps its body', () => {
  const property = fc.property(
    delivery,
    fc.nat(),
    maybe,
    fc.boolean(),
    (sent, at, value, inBody) => {
      const { key, metadata, body } = entryOf(pipeline, sent);
      const isSealed = sent.source === 'stripe';
      const names = Object.keys(metadata);
      if (inBody && isSealed) body[at % body.length] ^= 1;
      else metadata[names[at % names.length]] = value ?? '';
      const code = codeOf(() => {
        const back = deliveryIn(pipeline, { key, metadata, body });
        expect(new Uint8Array(back.body)).toEqual(sent.body);
      });
      expect(['accepted', 'unknown_spool_entry', 'cannot_unseal', 'state_unreadable']).toContain(
        code
      );
    }
  );
  fc.assert(property, fuzzing(500));
});

test('a form gives back the text that was put in it', () => {
  const property = fc.property(fc.string({ unit: 'grapheme' }), (text) => {
    const form = Buffer.from(new URLSearchParams({ payload: `${text}&%+` }).toString());
    const payload = payloadOfForm(form, 'application/x-www-form-urlencoded');
    expect(payload?.toString()).toBe(`${text}&%+`);
  });
  fc.assert(property, fuzzing(300));
});

test('any event name gives a legal type', () => {
  const name = fc.oneof(
    text,
    fc.string({ unit: fc.constantFrom(...'a-/._'), minLength: 1, maxLength: 140, size: 'max' })
  );
  const property = fc.property(name, fc.constantFrom('.', '/'), (event, separator) => {
    expect(() => streamOf('s', streamTypeOf(event, separator))).not.toThrow();
  });
  fc.assert(property, fuzzing(1000));
});
