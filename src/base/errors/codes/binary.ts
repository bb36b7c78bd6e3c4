import type { CodeTable } from '../kind.ts';

export const binaryCodes = {
  invalid_wire_format: ['malformed', "The body does not start as Confluent's wire format does"],
  invalid_avro: ['malformed', 'The bytes are not Avro of the schema that they name'],
  invalid_protobuf: ['malformed', 'The bytes are not Protobuf of the schema that they name'],
  unknown_schema: ['rejected', 'The registry has no schema with the id that the message names'],
  unknown_field: ['rejected', 'A Protobuf message has a field that its schema lacks'],
  unrepresentable_value: [
    'rejected',
    'A well-known Protobuf type holds a value that it does not allow',
  ],
  unsupported_codec: ['unsupported', 'The Avro file is compressed with a codec that is not read'],
} as const satisfies CodeTable;
