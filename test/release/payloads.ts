// The schemas and the requests that a fixture starts with.

import { gzipSync } from 'node:zlib';
import type { Client, Sent } from './client.ts';
import { contentOf } from './stores.ts';

const object = (properties: object, more = {}) => ({ type: 'object', properties, ...more });

export const PERSON = object({ name: { type: 'string' } }, { required: ['name'] });
export const PRICE = object({ sku: { type: 'string' }, cents: { type: 'integer', maximum: 1000 } });

/**
 * Release 0.1.0 took these, and read each in a way that later ones do not. The second value fails.
 * No later release registers them, so only its fixture has them.
 */
export const QUIRKS = {
  typo: [object({ id: { type: 'string' } }, { requried: ['id'] }), {}, { id: 1 }],
  datetime: [object({ at: { type: 'string', format: 'datetime' } }), { at: 'soon' }, { at: 1 }],
  nullable: [object({ note: { type: 'string', nullable: true } }), { note: 'a' }, { note: null }],
  sibling: [
    object(
      { count: { $ref: '#/definitions/count', minimum: 10 } },
      { definitions: { count: { type: 'integer' } } }
    ),
    { count: 1 },
    { count: 'one' },
  ],
};

export const AVRO = {
  type: 'record',
  name: 'Click',
  fields: [{ name: 'page', type: 'string' }],
};

/** Gives the ids of the schemas that the messages name. */
export async function fillRegistry({ call, register }: Client) {
  const avro = await register('clicks-avro', AVRO, { schemaType: 'AVRO' });
  const proto = 'syntax = "proto3";\nmessage Click { string page = 1; }\n';
  const protobuf = await register('clicks-protobuf', proto, { schemaType: 'PROTOBUF' });
  await register('page', { type: 'string', minLength: 1 });
  const json = await register('clicks-json', object({ page: { $ref: 'page.json' } }), {
    references: [{ name: 'page.json', subject: 'page', version: 1 }],
    metadata: { properties: { owner: 'web' } },
  });
  await register('crm.people-value', PERSON);
  await register('vendor.prices-value', PRICE);
  await register(
    'misc.counts-value',
    object({ count: { type: 'number' }, day: { type: 'string', format: 'date' } })
  );

  await call('PUT', '/registry/config/retired', { compatibility: 'NONE' });
  for (const type of ['string', 'number', 'boolean']) await register('retired', { type });
  await call('DELETE', '/registry/subjects/retired/versions/2');
  await call('DELETE', '/registry/subjects/retired/versions/3');
  await call('DELETE', '/registry/subjects/retired/versions/3?permanent=true');
  await call('PUT', '/registry/mode/page', { mode: 'READONLY' });
  // The log has a snapshot from its 128th change on.
  for (let count = 0; count < 116; count++) {
    const compatibility = count % 2 ? 'FULL' : 'FORWARD';
    await call('PUT', '/registry/config/clicks-avro', { compatibility });
  }
  for (const subject of ['crm.people-value', 'vendor.prices-value']) {
    await call('PUT', `/registry/config/${subject}`, { compatibility: 'NONE' });
  }
  return { avro: avro.id, protobuf: protobuf.id, json: json.id };
}

const posted = (path: string, body: string | Buffer, headers = {}): Sent => ({
  ...{ method: 'POST', path, headers },
  ...contentOf(Buffer.from(body)),
});

const payload = (stream: string, id: string, type: string, body: string | Buffer, headers = {}) =>
  posted(`/ingest/${stream}?id=${encodeURIComponent(id)}`, body, {
    'content-type': type,
    ...headers,
  });

export const github = (id: string) =>
  posted('/webhooks/github', `{"ref":"refs/heads/${id}"}`, {
    'x-github-delivery': id,
    'x-github-event': 'push',
  });

export const stripe = (id: string) =>
  posted(
    '/webhooks/stripe',
    `{"id":"${id}","type":"invoice.paid","pending_webhooks":2,"data":{"email":"payer@example.com"}}`
  );

export function payloadsOf(ids: Awaited<ReturnType<typeof fillRegistry>>): Sent[] {
  const misc = (...rest: [string, string, string | Buffer, object?]) =>
    payload('misc/formats', ...rest);
  const wire = (name: string, bytes: string) => {
    const body = Buffer.concat([Buffer.from([0, 0, 0, 0, ids[name]]), Buffer.from(bytes)]);
    return payload('kafka/clicks', name, 'application/vnd.confluent.wire', body);
  };
  const person = (id: string, type: string, body: string) => payload('crm/people', id, type, body);
  return [
    misc('json', 'application/json', '{"b":1.50,"a":9007199254740993,"c":[1e3,null,"é"]}'),
    misc('../café:1', 'application/json', '[]'),
    misc('gzip', 'application/json', gzipSync('{"packed":true}'), { 'content-encoding': 'gzip' }),
    misc('json5', 'application/json5', "{ // A comment\n  hex: 0x10, text: 'single', }"),
    misc('yaml', 'application/yaml', '# A comment\nb: &list [1, 2]\na: *list\n---\nc: no\n'),
    misc('yaml-tag', 'application/yaml', 'bucket: !Ref Logs\ncount: !!str 5\n'),
    misc('yaml-zip', 'application/yaml', 'zip: 01234\n'),
    misc('ndjson', 'application/x-ndjson', '{"b":2,"a":1}\n{"a":3}\n'),
    misc('ndjson-part', 'application/x-ndjson', '{"a":1}\n{"a":\n{"a":3}\n'),
    misc('csv', 'text/csv', 'id,zip,name\n1,01234,"Ann, A."\n2,98765,Bo\n'),
    misc('tsv', 'text/tab-separated-values', 'id\tname\n1\tAnn\n2\tBo\n'),
    misc('json', 'application/json', '{"another":"value"}'),
    misc('broken', 'application/json', '{"a":1,"a":2}'),
    payload(
      'misc/counts',
      'csv-part',
      'text/csv',
      'count;day\n1,5;25.12.2026\nmany;01.02.2026\n2,5;26.12.2026\n'
    ),
    wire('avro', '\x08home'),
    wire('protobuf', '\0\n\x04home'),
    wire('json', '{"page":"home"}'),
    person('ann', 'application/json', '{"name":"Ann","email":"ann@example.com","card":"4242"}'),
    person('csv', 'text/csv', 'name,email,card\nBo,bo@example.com,4243\n'),
    person('nameless', 'application/json', '{"email":"cy@example.com","card":"4244"}'),
    github('landed'),
    stripe('evt_landed'),
    posted('/webhooks/shopify', '{"id":820982911946154508}', {
      'x-shopify-webhook-id': 'landed',
      'x-shopify-topic': 'orders/create',
      'x-shopify-shop-domain': 'example.myshopify.com',
    }),
    posted('/webhooks/stripe', '{"id":"evt_untyped"}'),
  ];
}
