// Protobuf to canonical JSON, beside protobufjs's generated decoders and safe-stable-stringify.

import protobuf from 'protobufjs';
import stringify from 'safe-stable-stringify';
import { decodeConfluent } from '../../src/formats/confluent.ts';
import { order, printRaces, type Race, samples } from './orders.ts';

const orderProto = `syntax = "proto3";
message Order {
  enum Status { OPEN = 0; PAID = 1; SHIPPED = 2; }
  message Customer { string email = 1; string city = 2; }
  message Line { string sku = 1; string title = 2; int32 quantity = 3; double price = 4; }
  int64 id = 1;
  string reference = 2;
  Status status = 3;
  bool gift = 4;
  Customer customer = 5;
  repeated Line lines = 6;
  map<string, string> labels = 7;
}`;
const samplesProto = 'syntax = "proto3"; message Samples { repeated double values = 1; }';

// The peer's fastest settings, which round integers past 2^53.
const conversion = { longs: Number, enums: String, defaults: true };

function message(name: string, text: string, value: object): Race {
  const type = protobuf.parse(text, { keepCase: true }).root.nestedArray[0] as protobuf.Type;
  const body = type.encode(type.fromObject(value)).finish();
  const input = Buffer.concat([Buffer.of(0, 0, 0, 0, 1, 0), body]);
  const schema = { id: 1, type: 'PROTOBUF', text, references: [] } as const;
  const context = { findSchema: async () => schema };
  const read = (): object => type.toObject(type.decode(input.subarray(6)), conversion);
  return {
    name,
    input,
    ours: () => decodeConfluent(input, context),
    peer: () => Buffer.from(stringify(read(), null, 2)),
  };
}

await printRaces('protobufjs', [
  message('Message, one order', orderProto, order(2)),
  message('Message, 100 lines', orderProto, order(2, 100)),
  message('Message, 10000 lines', orderProto, order(2, 10_000)),
  message('Message, 100000 lines', orderProto, order(2, 100_000)),
  message('Message, 20000 doubles', samplesProto, samples(20_000)),
]);
