// Avro to canonical JSON, beside avsc's generated decoders and safe-stable-stringify.

import { buffer } from 'node:stream/consumers';
import avsc from 'avsc';
import stringify from 'safe-stable-stringify';
import { decodeAvroContainer } from '../../src/formats/avro/container.ts';
import { decodeConfluent } from '../../src/formats/confluent.ts';
import { order, printRaces, type Race, samples } from './orders.ts';

const record = (name: string, fields: Record<string, unknown>) =>
  ({
    type: 'record',
    name,
    fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
  }) as avsc.Schema;

const orderSchema = record('Order', {
  id: 'long',
  reference: 'string',
  status: { type: 'enum', name: 'Status', symbols: ['OPEN', 'PAID', 'SHIPPED'] },
  gift: 'boolean',
  customer: record('Customer', { email: 'string', city: ['null', 'string'] }),
  lines: {
    type: 'array',
    items: record('Line', { sku: 'string', title: 'string', quantity: 'int', price: 'double' }),
  },
  labels: { type: 'map', values: 'string' },
});
const samplesSchema = record('Samples', { values: { type: 'array', items: 'double' } });

function message(name: string, json: avsc.Schema, value: unknown): Race {
  const type = avsc.Type.forSchema(json);
  const input = Buffer.concat([Buffer.of(0, 0, 0, 0, 1), type.toBuffer(value)]);
  const schema = { id: 1, type: 'AVRO', text: JSON.stringify(json), references: [] } as const;
  const context = { findSchema: async () => schema };
  return {
    name,
    input,
    ours: () => decodeConfluent(input, context),
    peer: () => Buffer.from(stringify(type.decode(input, 5).value, null, 2) as string),
  };
}

async function file(count: number, codec: string): Promise<Race> {
  const encoder = new avsc.streams.BlockEncoder(orderSchema, { codec });
  for (let n = 0; n < count; n++) encoder.write(order(n));
  const input = await buffer(encoder.end());
  // The peer too keeps its compiled schema from one file to the next.
  const type = avsc.Type.forSchema(orderSchema);
  const peer = (): Promise<Buffer> =>
    new Promise((resolve) => {
      let text = '';
      new avsc.streams.BlockDecoder({ parseHook: () => type })
        .on('data', (value) => {
          text += `${stringify(value)}\n`;
        })
        .on('end', () => resolve(Buffer.from(text)))
        .end(input);
    });
  const name = `File of ${count} orders, ${codec}`;
  return { name, input, ours: () => decodeAvroContainer(input, {}), peer };
}

await printRaces('avsc', [
  message('Message, one order', orderSchema, order(2)),
  message('Message, 10000 lines', orderSchema, order(2, 10_000)),
  message('Message, 20000 doubles', samplesSchema, samples(20_000)),
  await file(20, 'null'),
  await file(2000, 'null'),
  await file(20_000, 'null'),
  await file(20_000, 'deflate'),
]);
