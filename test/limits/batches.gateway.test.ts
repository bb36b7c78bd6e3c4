import avsc from 'avsc';
import { describe } from 'vitest';
import { fileIn } from '../../src/apps/http/file-body.ts';
import { pastThreshold } from '../../src/sources/batches/steps/threshold.ts';
import { blockOf, headerOf } from '../formats/binary/containers.ts';
import { run, runtimeOn } from '../support/batches.ts';
import { freshLake } from '../support/lake.ts';
import { KIB, MIB, stringOf, testEdges } from './edges.ts';

async function batchOf(name: string, content: string | Uint8Array, settings = {}) {
  const { lake } = await freshLake();
  const batch = await run(runtimeOn(lake, settings), name, content);
  if (batch.error) throw batch.error;
}

describe('a batch', () => {
  const avroOf = (blockSize: number) => {
    // A count, a length and the sync marker.
    const size = blockSize - 21;
    const schema = { type: 'fixed', name: 'F', size };
    return Buffer.concat([headerOf(schema, 'null'), blockOf(1, Buffer.alloc(size))]);
  };
  const rejecting = (setting?: string) => (rejected: number) => {
    const error = pastThreshold(setting, { read: 1e9, accepted: 1e9 - rejected, rejected }, true);
    if (error) throw error;
  };
  const amongRows = (read: number) => (rejected: number) => {
    const error = pastThreshold(undefined, { read, accepted: read - rejected, rejected }, true);
    if (error) throw error;
  };
  /** JSON spells this character with six bytes. */
  const avroAsJson = (size: number) => {
    const text = '\x01'.repeat(MIB * 2).padEnd(size - 10 * MIB - '""\n'.length, 'x');
    const block = blockOf(1, avsc.Type.forSchema('string').toBuffer(text));
    return batchOf('a.avro', Buffer.concat([headerOf('string', 'null'), block]));
  };
  const content = (size: number) => batchOf('a.ndjson', stringOf(size), { maxContentBytes: 5000 });
  const badLines = (count: number) =>
    batchOf('a.ndjson', `{}\n{}\n${'x\n'.repeat(count)}`, { maxRejected: 20_000 });
  testEdges([
    ['a line', 4 * MIB, 'record_too_large', (n) => batchOf('a.ndjson', `{}\n${stringOf(n)}\n{}\n`)],
    [
      'an item',
      4 * MIB,
      'record_too_large',
      (n) => batchOf('a.json', `[{"a":${stringOf(n - 6)}},{}]`),
    ],
    ['an Avro block', 8 * MIB, 'record_too_large', (n) => batchOf('a.avro', avroOf(n))],
    ['KiB of an Avro block as JSON', 16 * KIB, 'payload_too_large', (n) => avroAsJson(n * KIB)],
    ['bad lines close together', 10_000, 'too_many_rejected', badLines],
    ['maxContentBytes', 5000, 'payload_too_large', content],
    ['rejected rows', 100_000, 'rejected_past_threshold', rejecting()],
    ['rejected rows of 50,000', 500, 'rejected_past_threshold', amongRows(50_000)],
    ['rejected rows of 1,000', 100, 'rejected_past_threshold', amongRows(1000)],
    ['rejected rows of 10', 5, 'rejected_past_threshold', amongRows(10)],
    ['rejected rows with a share', 1_000_000, 'rejected_past_threshold', rejecting('50%')],
  ]);
});

describe('a file', () => {
  const declaring = (size: number) => {
    const headers = { 'content-length': String(size) };
    return fileIn(new Request('http://gateway/', { headers }));
  };
  testEdges([['sent with PUT', 1024 * MIB, 'payload_too_large', declaring]]);
});
