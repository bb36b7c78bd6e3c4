import type { ErrorCode } from '../../base/errors/codes.ts';
import type { LakegateError } from '../../base/errors/error.ts';
import { LINE_FEED } from '../../canonical/ascii.ts';
import {
  type CanonicalOptions,
  canonicalizeLines,
  MAX_REJECTED_LINES,
  tooManyRejected,
} from '../../canonical/index.ts';
import { errorAt, Reader } from '../binary/reader.ts';
import { type MemoryContext, transcode, USUAL_GROWTH } from '../binary/transcode.ts';
import { NO_ROOM, type Writer } from '../binary/writer.ts';
import type { DecodedRecords, RejectedRecord } from '../decoded.ts';
import { payloadTooLarge, WORKER_DECODE_LIMITS } from '../payload.ts';
import { inflateBlock } from './codecs.ts';
import { excerptOf } from './excerpt.ts';
import { type Block, blocksOf, type Window } from './framing.ts';
import { type ContainerHeader, planOfHeader } from './header.ts';
import { REPEATED_KEY } from './message.ts';
import type { Step } from './plan.ts';
import { copyValue } from './value.ts';

/** For one call. Records may have no bytes, and each block costs a call of its codec. */
const MAX_RECORDS = 2_000_000;
const MAX_BLOCKS = 100_000;

const USUAL_COMPRESSION = 3;

export interface DecodedBlocks {
  /** Their `lines` are ordinals in the whole file. */
  readonly records: DecodedRecords;
  /** How many records were read, the rejected too. */
  readonly count: number;
  /** How many of the window's bytes were read. The next window starts after them. */
  readonly consumed: number;
  /** When a partial block follows, the least size of the next window. Otherwise 0. */
  readonly needed: number;
}

/**
 * Decodes the whole blocks at the start of a window. With `enoughBytes`, it stops after the block
 * that brings the JSON or the inflated blocks to that size, so a step is bounded however well the
 * data packs.
 */
export function decodeBlocks(
  header: ContainerHeader,
  window: Window,
  context: MemoryContext,
  enoughBytes = Infinity
): Promise<DecodedBlocks> {
  const plan = planOfHeader(header);
  const growth = USUAL_GROWTH * (header.codec === 'null' ? 1 : USUAL_COMPRESSION);
  const likelyBytes = Math.min(window.bytes.length * growth, enoughBytes * 2);
  // One inflated block is held too. It may be as large as the JSON, but the records need room.
  const { maxBytes } = context.limits ?? WORKER_DECODE_LIMITS;
  const maxBlockBytes = header.codec === 'null' ? 0 : 1.5 * maxBytes - window.bytes.length;
  return transcode(
    (capacity) => window.bytes.length + Math.min(capacity, maxBlockBytes),
    likelyBytes,
    context,
    (out, limits) =>
      new BlockDecoder(header, window, plan, out, maxBlockBytes).run(enoughBytes, limits)
  );
}

/** Notes a value that JSON cannot hold and goes on, since the record's end can still be found. */
class RecordReader extends Reader {
  fault: { code: ErrorCode; message: string } | undefined;

  constructor(
    bytes: Uint8Array,
    private readonly block: Block
  ) {
    super(bytes, 'invalid_avro');
    this.base = block.dataOffset;
  }

  override refuse(code: ErrorCode, what: string, at: number): void {
    this.fault ??= { code, message: this.error(what, at, code).message };
  }

  override error(what: string, at = this.at, code: ErrorCode = 'invalid_avro'): LakegateError {
    if (this.bytes === this.block.data) return super.error(what, at, code);
    return errorAt(code, `${what} at inflated byte ${at} of the block`, this.block.offset);
  }
}

class BlockDecoder {
  private readonly rejected: RejectedRecord[] = [];
  /** Where each record ends in its inflated block. */
  private ends = new Uint32Array(16);
  private count = 0;
  // Padding and rejected records cost time but leave no JSON, so these two count against its room.
  private inflatedBytes = 0;
  private rejectedBytes = 0;

  constructor(
    private readonly header: ContainerHeader,
    private readonly window: Window,
    private readonly plan: Step,
    private readonly out: Writer,
    private readonly maxBlockBytes: number
  ) {}

  run(enoughBytes: number, limits: CanonicalOptions): DecodedBlocks {
    const { header, window } = this;
    const blocks = blocksOf(header, window);
    let consumed = 0;
    let needed = 0;
    for (let read = 0; this.spent() < enoughBytes; read++) {
      const next = blocks.next();
      if (next.done) {
        needed = next.value;
        break;
      }
      if (read === MAX_BLOCKS || this.count + next.value.count > MAX_RECORDS) {
        if (read > 0 && enoughBytes < Infinity) break;
        throw read === MAX_BLOCKS
          ? payloadTooLarge(`${MAX_BLOCKS} blocks`, MAX_BLOCKS)
          : payloadTooLarge(`${MAX_RECORDS} records`, MAX_RECORDS);
      }
      this.block(next.value);
      consumed = next.value.end - window.offset;
    }
    return { records: this.canonical(limits), count: this.count, consumed, needed };
  }

  private spent(): number {
    return Math.max(this.inflatedBytes, this.out.at + this.rejectedBytes);
  }

  private block(block: Block): void {
    const { out, plan } = this;
    const reader = new RecordReader(this.inflated(block), block);
    const last = this.count + block.count;
    if (last > this.ends.length) {
      const { ends } = this;
      this.ends = new Uint32Array(Math.max(last, ends.length * 2));
      this.ends.set(ends);
    }
    while (this.count < last) {
      out.need(this.rejectedBytes);
      const start = out.at;
      copyValue(reader, out, plan, 0);
      this.ends[this.count++] = reader.at;
      if (reader.fault) {
        this.reject({ line: this.window.recordsBefore + this.count, ...reader.fault });
        reader.fault = undefined;
        this.rejectedBytes += out.at - start;
        // The blank line keeps each later record on the line of its ordinal.
        out.at = start;
      }
      out.byte(LINE_FEED);
    }
    if (reader.at < reader.end) throw reader.error("Other bytes follow a block's records");
  }

  private inflated({ data, offset }: Block): Uint8Array {
    const { header, out, maxBlockBytes } = this;
    const room = out.capacity - this.inflatedBytes;
    try {
      const bytes = inflateBlock(header.codec, data, offset, Math.min(room, maxBlockBytes));
      if (bytes !== data) this.inflatedBytes += bytes.length;
      return bytes;
    } catch (error) {
      if (error !== NO_ROOM || room <= maxBlockBytes) throw error;
      throw payloadTooLarge(`${maxBlockBytes} bytes in the block at byte ${offset}`, maxBlockBytes);
    }
  }

  private reject(record: RejectedRecord): void {
    if (this.rejected.push(record) <= MAX_REJECTED_LINES) return;
    throw tooManyRejected(this.rejected[0] as RejectedRecord, 'records');
  }

  private canonical(limits: CanonicalOptions): DecodedRecords {
    const { header, window, out, ends } = this;
    const before = window.recordsBefore;
    const { records, lines, rejected } = canonicalizeLines(out.bytes.subarray(0, out.at), limits);
    for (const { line, code, message } of rejected) {
      const text = code === 'duplicate_key' ? REPEATED_KEY : message;
      this.reject({ line: before + line, code, message: text });
    }
    return {
      kind: 'records',
      format: 'avro',
      extension: 'ndjson',
      stored: records,
      value: records,
      lines: before === 0 ? lines : lines.map((line) => before + line),
      rejected: this.rejected.sort((a, b) => a.line - b.line),
      excerpt: excerptOf(header, window, ends, out.capacity),
    };
  }
}
