import * as z from 'zod';
import { readJson } from '../../lake/json-blob.ts';
import type { BlobInfo, Lake, ListOptions, Page } from '../../lake/lake.ts';
import { refuseNewer } from '../../lake/stored-format.ts';
import type { Runtime } from '../../pipeline/runtime.ts';
import { wakeRetention } from '../followers.ts';
import { type Backlog, lastSegmentOf, type Outline, outlineOf } from './backlog.ts';
import { changeCursor } from './cursor.ts';
import { folderOf, type Target } from './target.ts';

export const letterId = z.string().regex(/^[0-9a-f]{32}$/, 'Give the id of a dead letter');

export const letterSchema = z.object({
  id: z.string(),
  sink: z.string(),
  created: z.string(),
  reason: z.string(),
  attempts: z.int(),
  count: z.int().describe('How many single notices or records it holds'),
  example: z.string().optional().describe('The path or the subject of the first of them'),
  backlog: z
    .object({ firstSegment: z.int(), lastSegment: z.int() })
    .optional()
    .describe(
      'A stretch of the journal that it holds too, such as what waited while the sink was down'
    ),
});

export type LetterFacts = z.infer<typeof letterSchema>;
export type ListedLetter = LetterFacts & { readonly outline: Outline };
export type DeadLetter = LetterFacts & Backlog & { readonly format: 1 };

/** With its escapes, and beside the outline, it must fit in 8 KB of metadata. */
const EXAMPLE_LENGTH = 400;

const lettersOf = (target: Target): string => `${folderOf(target)}dead/`;
const pathOf = (target: Target, id: string): string => `${lettersOf(target)}${id}.json`;

/** A step that is repeated writes the same id, and so no second letter. */
export async function keepLetter(
  lake: Lake,
  target: Target,
  { some, all }: Backlog,
  about: Omit<LetterFacts, 'sink' | 'count' | 'backlog'>
): Promise<void> {
  const facts: LetterFacts = {
    ...about,
    example: about.example?.slice(0, EXAMPLE_LENGTH),
    sink: target.sink,
    count: some?.items.length ?? 0,
    backlog: all && { firstSegment: all.from.segment, lastSegment: lastSegmentOf(all) },
  };
  const letter: DeadLetter = { format: 1, ...facts, some, all };
  const listed: ListedLetter = { ...facts, outline: outlineOf(letter) };
  await lake.create(pathOf(target, facts.id), Buffer.from(JSON.stringify(letter)), {
    contentType: 'application/json',
    metadata: { format: '1', listed: JSON.stringify(listed) },
  });
  const { id, reason, count } = facts;
  const { stream, sink } = target;
  console.log(JSON.stringify({ event: 'dead_letter', stream, sink, id, reason, count }));
}

export async function readLetter(
  lake: Lake,
  target: Target,
  id: string
): Promise<DeadLetter | undefined> {
  return (await readJson<DeadLetter>(lake, pathOf(target, id)))?.value;
}

export async function listLetters(
  lake: Lake,
  target: Target,
  options: ListOptions
): Promise<Page<ListedLetter>> {
  const { items, cursor } = await lake.list(lettersOf(target), options);
  const letterOf = ({ path, metadata }: BlobInfo): ListedLetter => {
    refuseNewer(path, metadata.format);
    return JSON.parse(metadata.listed as string);
  };
  return { items: items.map(letterOf), cursor };
}

/** For one that is given up, or has been sent again. Retention may then delete what it held. */
export async function closeLetter(runtime: Runtime, target: Target, id: string): Promise<void> {
  await runtime.lake.remove(pathOf(target, id));
  await wakeRetention(runtime, target.stream);
}

export async function markForResending(
  lake: Lake,
  target: Target,
  ids: readonly string[]
): Promise<void> {
  await changeCursor(
    lake,
    target,
    (cursor) => cursor && { ...cursor, resend: [...new Set([...cursor.resend, ...ids])] }
  );
}
