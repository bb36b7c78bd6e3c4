import * as z from 'zod';
import type { ErrorCode } from '../../base/errors/codes.ts';
import { LakegateError } from '../../base/errors/error.ts';
import type { Stream } from '../../lake/stream.ts';

const rows = z.object({
  read: z.int(),
  accepted: z.int(),
  rejected: z.int(),
  suppressed: z.int().optional().describe('Rows of erased people, which were dropped'),
});

const failure = z.object({
  code: z.string(),
  message: z.string(),
  line: z.int().optional(),
  column: z.int().optional(),
});

const act = z.object({ by: z.string(), time: z.string() });
const decision = act.extend({ action: z.enum(['add', 'replace', 'discard']) });

const hold = z.object({
  reason: z.enum([
    'same_name',
    'named_as_correction',
    'shared_rows',
    'same_ids',
    'doubtful_date',
    'other_date',
    'unknown_columns',
  ]),
  message: z.string(),
  resembles: z.string().optional().describe('The batch that it may be meant to replace'),
});

const state = z.enum(['received', 'processing', 'held', 'done', 'failed']);

const archivedFile = z.object({
  name: z.string(),
  batch: z.string().optional().describe('Unset until the file is copied out, and if it is damaged'),
  state,
  rows: rows.optional(),
  error: failure.optional(),
  duplicateOf: z.string().optional(),
  supersededBy: z.string().optional(),
});

/** A batch as the API shows it. */
export const batchSchema = z.object({
  id: z.string(),
  stream: z.string(),
  name: z.string().describe("The file's name, as its sender gave it"),
  sender: z.string().describe('The name of the key or the pull that it came with'),
  state,
  awaitsFile: z.boolean().optional().describe('True while an upload is not complete'),
  created: z.string(),
  received: z.string().optional().describe('When the whole file was in the lake'),
  started: z.string().optional(),
  finished: z.string().optional(),
  file: z
    .object({
      path: z.string(),
      size: z.int(),
      contentType: z.string().optional(),
      digest: z.string().optional(),
    })
    .optional(),
  progress: z.number().optional().describe('From 0 to 1, while the batch is processed'),
  contract: z.string().optional().describe('The version that the rows were checked against'),
  rows,
  observed: z.int().optional().describe('Accepted rows that break a contract in observe mode'),
  outputs: z.array(z.string()).describe('The NDJSON parts, once the batch is done'),
  manifest: z.string().optional(),
  held: hold.optional().describe('Why it waits for someone to add, replace or discard'),
  decision: decision.optional().describe('How a hold was ended, or a batch restored'),
  duplicateOf: z.string().optional().describe('The batch that published the same file earlier'),
  corrects: z.string().optional().describe('The batch that its sender said it replaces'),
  supersedes: z.array(z.string()).optional().describe('The batches whose rows this one replaces'),
  supersededBy: z.string().optional(),
  withdrawn: act.optional().describe('Set if a withdrawal is what superseded it'),
  withdraws: z.string().optional().describe('Set on a withdrawal, which has no file and no rows'),
  revives: z
    .string()
    .optional()
    .describe(
      'The batch that publishes the superseded rows anew, for another delivery of that file'
    ),
  restores: z.string().optional().describe('The superseded batch whose file this one reads anew'),
  restoredBy: z.string().optional(),
  replayOf: z
    .string()
    .optional()
    .describe('The batch whose rejected rows, or file, this one reads'),
  replayedBy: z.string().optional(),
  files: z.array(archivedFile).optional().describe('Set for a zip archive of several files'),
  skipped: z
    .array(z.string())
    .optional()
    .describe('Its empty files, and those of macOS or Windows'),
  archive: z.string().optional().describe('The batch of the zip archive that the file came in'),
  erased: z
    .object({ erasure: z.string(), time: z.string(), records: z.enum(['all', 'some']) })
    .optional()
    .describe('The last erasure that took records from it. `rows` counts them still'),
  retrying: failure.optional().describe('Why a batch that has not ended is held up'),
  error: failure.optional(),
});

export type Rows = z.infer<typeof rows>;
export type ArchivedFile = z.infer<typeof archivedFile>;
export type Hold = z.infer<typeof hold>;
export type Decision = z.infer<typeof decision>;
export type Failure = z.infer<typeof failure>;
export type Batch = Omit<z.infer<typeof batchSchema>, 'stream'> & { stream: Stream };

export const NO_ROWS: Rows = { read: 0, accepted: 0, rejected: 0 };

/** A dot would let `raw/{stream}/{batch}/` meet the name of a payload. */
export const BATCH_ID = /^[A-Za-z0-9][\w-]{0,99}$/;

const randomHex = (): string =>
  Buffer.from(crypto.getRandomValues(new Uint8Array(8))).toString('hex');

/** As in `20270103T150438123Z-1f0c9a7e5b3d2c48`, so that ids sort by time. */
export function newBatchId(time: Date, hex = randomHex()): string {
  return `${time.toISOString().replace(/[-:.]/g, '')}-${hex.slice(0, 16)}`;
}

/** Leaves out whatever else the log holds. */
export const shown = (batch: Batch): Batch => batchSchema.parse(batch) as Batch;

export function hasEnded({ state }: Pick<Batch, 'state'>): boolean {
  return state === 'done' || state === 'failed';
}

/** It waits for a person to say whether its rows add to the stream or replace others. */
export const isHeld = ({ state }: Pick<Batch, 'state'>): boolean => state === 'held';

/** Whether nothing more will happen to it by itself. */
export const isAtRest = (batch: Pick<Batch, 'state'>): boolean => hasEnded(batch) || isHeld(batch);

/** Whether its rows count: it is done, and neither superseded nor withdrawn. */
export function isLive(batch: Batch | undefined): boolean {
  return batch?.state === 'done' && !batch.supersededBy;
}

/** Throws the first reason that holds, as in "Batch ID has not ended yet." */
export function refuseIfAny(
  code: ErrorCode,
  { id }: Batch,
  reasons: readonly (readonly [holds: unknown, reason: string])[]
): void {
  const reason = reasons.find(([holds]) => holds)?.[1];
  if (reason) throw new LakegateError(code, `Batch ${id} ${reason}.`);
}

export function failureOf({ code, message, line, column }: LakegateError): Failure {
  return { code, message, line, column };
}
