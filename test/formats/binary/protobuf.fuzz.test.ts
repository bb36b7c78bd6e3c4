import { fromBinary } from '@bufbuild/protobuf';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { serializeProtobuf } from '../../../src/contracts/protobuf/index.ts';
import { decodeConfluent } from '../../../src/formats/confluent.ts';
import { linkProtobuf } from '../../../src/formats/protobuf/schema/link.ts';
import { fuzzing } from '../../support/fuzzing.ts';
import { edits } from './arbitraries.ts';
import { everything, protoCase } from './proto-cases.ts';
import { avroSchema, land, mutate, protoSchema, survives } from './support.ts';

const limits = { maxBytes: 2 ** 16 };

test('a damaged message lands only if @bufbuild/protobuf reads it too', () => {
  const [All] = linkProtobuf(everything).file.messages;
  return fc.assert(
    fc.asyncProperty(protoCase, fc.array(edits, { minLength: 10 }), async ({ bytes }, all) => {
      for (const changes of all) {
        const damaged = mutate(bytes.subarray(1), changes);
        if (!(await survives(land(everything, Buffer.concat([Buffer.of(0), damaged]))))) continue;
        try {
          fromBinary(All, damaged);
        } catch (error) {
          // A string that a later one replaces is never read here. The kernel checks all that land.
          if (error.code !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
        }
      }
    }),
    // Shrinking so large a case takes many minutes.
    { ...fuzzing(150), endOnFailure: true }
  );
});

const SCHEMAS = [
  `syntax = "proto3" ; package a . b ; import "google/protobuf/timestamp.proto" ;
  import public "google/protobuf/struct.proto" ; import "confluent/type/decimal.proto" ;
  message M { google.protobuf.Timestamp t = 1 ; map < string , N > m = 2 ; optional E e = 3 ;
  oneof o { google.protobuf.Value v = 4 ; confluent.type.Decimal d = 5 [ json_name = "x" ] ; }
  message N { repeated sint64 n = 1 [ packed = false ] ; } reserved 8 to 9 , 20 ; }
  enum E { option allow_alias = true ; A = 0 ; B = 0 ; C = - 1 ; }
  service S { rpc Get ( M ) returns ( stream M ) ; }`,
  `syntax = "proto2" ; import "google/protobuf/descriptor.proto" ;
  message M { optional bytes b = 1 [ default = "\\x01" , ( tag ) = { s : 1 } ] ;
  repeated group G = 2 { required double d = 1 [ default = inf ] ; } extensions 3 to max ; }
  extend M { optional M more = 3 ; } message T { optional int32 s = 1 ; }
  extend google.protobuf.FieldOptions { optional T tag = 5000 ; }`,
  `edition = "2023" ; option features . field_presence = IMPLICIT ;
  message M { M m = 1 [ features . message_encoding = DELIMITED ] ; int32 n = 2 ; /* note */ }`,
].map((text) => text.split(/\s+/));

const word = fc.constantFrom(...new Set(SCHEMAS.flat()), '', '', '"', '/*', '0', '536870912', '\0');
const wire = fc.array(
  fc.constantFrom(0, 0, 1, 2, 4, 8, 10, 11, 12, 16, 18, 19, 20, 24, 34, 42, 255)
);

test('no damage to a .proto file crashes its parser, and its two spellings read alike', async () => {
  let accepted = 0;
  const change = fc.tuple(fc.noBias(fc.nat()), fc.nat(2), word);
  await fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...SCHEMAS),
      fc.array(change, { maxLength: 2 }),
      wire,
      async (original, changes, bytes) => {
        const words = [...original];
        for (const [at, cut, put] of changes) words.splice(at % words.length, cut, put);
        const schema = { type: 'PROTOBUF', text: words.join(' '), references: [] } as const;
        const body = Buffer.of(0, ...bytes);
        const landed = await survives(land(schema, body, { limits }));
        const text = await survives((async () => serializeProtobuf(schema))());
        if (text === undefined) return;
        accepted++;
        expect(await survives(land({ ...schema, text }, body, { limits }))).toBe(landed);
      }
    ),
    fuzzing(600)
  );
  expect(accepted).toBeGreaterThan(100);
});

test('no damage to a serialized descriptor crashes the decoder', () => {
  const descriptors = SCHEMAS.map((words) =>
    Buffer.from(serializeProtobuf(protoSchema(words.join(' '))), 'base64')
  );
  return fc.assert(
    fc.asyncProperty(
      fc.constantFrom(...descriptors),
      edits,
      wire,
      async (whole, changes, bytes) => {
        const text = mutate(whole, changes).toString('base64');
        await survives(
          land({ type: 'PROTOBUF', text, references: [] }, Buffer.of(0, ...bytes), { limits })
        );
      }
    ),
    fuzzing(600)
  );
});

test("no bytes crash Confluent's framing, and the id that is looked up is the one that was sent", () => {
  const schemas = [
    avroSchema('long'),
    protoSchema('message A { map<int32, A> m = 1; message B { int32 n = 1; } } message C {}'),
  ];
  const id = fc.oneof(
    fc.uint8Array({ minLength: 4, maxLength: 4 }).map((bytes) => [0, ...bytes]),
    fc.uint8Array({ minLength: 16, maxLength: 16 }).map((bytes) => [1, ...bytes]),
    wire
  );
  return fc.assert(
    fc.asyncProperty(id, wire, fc.constantFrom(...schemas), async (prefix, rest, schema) => {
      const bytes = Buffer.of(...prefix, ...rest);
      const findSchema = async (id: number | string) => {
        if (bytes[0] === 0) expect(id).toBe(bytes.readUInt32BE(1));
        else expect(String(id).replaceAll('-', '')).toBe(bytes.toString('hex', 1, 17));
        return { ...schema, id: 7 };
      };
      await survives(decodeConfluent(bytes, { findSchema, limits }));
    }),
    fuzzing(2000)
  );
});
