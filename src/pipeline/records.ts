// The pipeline for content whose records are each accepted or rejected alone, a window at a time.

import { MAX_REJECTED_LINES, tooManyRejected } from '../canonical/index.ts';
import { rangesOf } from '../formats/content/source.ts';
import { WORKER_DECODE_LIMITS } from '../formats/payload.ts';
import { type FileContext, firstCheckpoint } from '../formats/records/open.ts';
import { RecordReader } from '../formats/records/reader.ts';
import type { Window } from '../formats/records/window.ts';
import type { FindSchema } from '../formats/schema-text.ts';
import { discreetError } from './redaction/index.ts';
import {
  type Rejection,
  type Rules,
  screeningOf,
  suppress,
  transform,
  type Validated,
  validate,
} from './steps.ts';
import type { Payload } from './submission.ts';

/** What the readers need of a stream's rules. */
export function fileContext({ settings, mapper, contract }: Rules): FileContext {
  return { settings, schema: contract?.schema, mapColumns: mapper?.mapColumns };
}

/** Each rejected record comes with its text as sent, unless the stream has sensitive fields. */
export async function processWindow(window: Window<unknown>, rules: Rules): Promise<Validated> {
  const others = await suppress(window, screeningOf(rules, window.isTable));
  const validated = await validate(await transform(others.chunk, rules), rules.contract);
  const chunk = { ...validated, suppressed: others.count };
  if (chunk.rejected.length === 0) return chunk;
  const decoded = new Set(window.lines);
  const lines = chunk.rejected.map(({ line }) => line).filter((line) => decoded.has(line));
  const texts = new Map(window.textsOn(lines).map((text, index) => [lines[index], text]));
  const rejected = chunk.rejected.map((row): Rejection => {
    const { line, column, code, message, violations } = row;
    const text = (row.text ?? texts.get(line))?.replace(/(\r\n?|\n)$/, '');
    const breaks = text?.match(/\r\n?|\n/g)?.length;
    const facts = { line, lastLine: breaks && line + breaks, column, code, message, violations };
    // A list as it was sent may have a suppressed item.
    const isTheirs = others.isEdited && rules.suppressor?.mayBeIn(Buffer.from(text ?? ''));
    return rules.redactor || isTheirs ? facts : { ...facts, text };
  });
  return { ...chunk, rejected };
}

/**
 * Turns a body in any format and compression into accepted and rejected records. It is read as a
 * file is, so each item of an array is a record. Throws only when the body as a whole is at fault.
 *
 * @example
 * const rules = await requestRules(pipeline, stream, { background });
 * const { records, lines, rejected } = await acceptRecords(payload, rules, pipeline.findSchema);
 */
export async function acceptRecords(
  { body, contentType, contentEncoding }: Payload,
  rules: Rules,
  findSchema: FindSchema
): Promise<Validated> {
  const [file, context] = [rangesOf(body), fileContext(rules)];
  const chunks: Validated[] = [];
  const rejected: Rejection[] = [];
  let reader: RecordReader | undefined;
  try {
    const start = await firstCheckpoint(file, { ...context, contentType, contentEncoding });
    reader = new RecordReader(file, start, { findSchema, maxBytes: WORKER_DECODE_LIMITS.maxBytes });
    while (!reader.hasEnded) {
      const window = await reader.next();
      if (window === undefined) continue;
      const chunk = await processWindow(window, rules);
      // The reader uses its buffers again for the next window.
      const records = new Uint8Array(chunk.records);
      chunks.push({ ...chunk, records, lines: chunk.lines.slice() });
      for (const each of chunk.rejected) rejected.push(each);
      if (rejected.length > MAX_REJECTED_LINES) throw tooManyRejected(rejected[0] as Rejection);
    }
  } catch (thrown) {
    throw rules.redactor ? discreetError(thrown) : thrown;
  } finally {
    reader?.close();
  }
  return {
    records: Buffer.concat(chunks.map(({ records }) => records)),
    lines: Uint32Array.from(chunks.flatMap(({ lines }) => [...lines])),
    rejected,
    failures: chunks.flatMap(({ failures }) => failures),
  };
}
