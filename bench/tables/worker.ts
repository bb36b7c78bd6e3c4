import { linesOf } from '../../src/canonical/bytes.ts';
import { evolve } from '../../src/consumers/tables/columns/evolve.ts';
import type { Schema } from '../../src/consumers/tables/columns/schema.ts';
import { writeParquet } from '../../src/consumers/tables/parquet/write.ts';

const ID = '0198c1f2-7b7e-7c3a-9d52-3f6f0e8a41bd';
const ORIGIN = {
  id: ID,
  path: `raw/shop/orders/${ID}.ndjson`,
  digest: `sha256:${'5d41402a'.repeat(8)}`,
  received: '2026-03-14T10:00:00.000Z',
};

let ndjson = new Uint8Array();
let schema: Schema = { fields: [] };

/** A table's step, without the lake. */
function convert(): Uint8Array {
  const { id, path, digest, received } = ORIGIN;
  const rows = linesOf(ndjson).map((json, ordinal) => ({
    id,
    path,
    digest,
    received,
    ordinal,
    sequence: ordinal,
    json,
  }));
  schema = evolve(schema, rows, {}).schema;
  return writeParquet(rows, schema).bytes;
}

/** `/load` takes canonical NDJSON for a new table, `/convert` converts it, and `/file` gives the result. */
export default {
  async fetch(request: Request): Promise<Response> {
    const { pathname } = new URL(request.url);
    if (pathname === '/load') {
      ndjson = new Uint8Array();
      schema = { fields: [] };
      ndjson = new Uint8Array(await request.arrayBuffer());
      return new Response();
    }
    const bytes = convert();
    // The meter's last lines come only after a log line.
    console.log(bytes.length);
    return pathname === '/file' ? new Response(bytes) : Response.json(schema);
  },
};
