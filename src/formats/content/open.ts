import { MIB } from '../../base/units.ts';
import { codingOfFile, peelLayers, SIGNATURE_BYTES } from '../compression/layers.ts';
import { dataEntries, isWorkbook, SeveralFiles, type ZipEntry } from '../compression/zip.ts';
import type { SheetPosition } from '../xlsx/source.ts';
import { type GzipPosition, GzipSource } from './gzip.ts';
import { type NativePosition, NativeSource, startOfNative } from './native.ts';
import { CHUNK_BYTES, headOf, type Ranges, SequentialRanges, type Source } from './source.ts';
import { type Utf8Position, Utf8Source } from './utf8.ts';
import { directoryOf, startOfEntry, type ZipPosition, ZipSource } from './zip.ts';

interface PlainPosition {
  readonly kind: 'plain';
  readonly offset: number;
}

/** In a layer that lies inside others. To go on, those are inflated again from their start. */
interface NestedPosition {
  readonly kind: 'nested';
  readonly outer: Position;
  readonly inner: Position;
  readonly offset: number;
}

/** A place in a file's content, as plain JSON. */
export type Position =
  | PlainPosition
  | GzipPosition
  | ZipPosition
  | NativePosition
  | NestedPosition
  | ConvertedPosition
  | SheetPosition;

interface ConvertedPosition extends Utf8Position<Position> {}

export interface Start {
  readonly position: Position;
  readonly head: Uint8Array;
  /** What a zip archive calls its file. */
  readonly entryName?: string | undefined;
}

const MAX_NESTED_BYTES = 1024 * MIB;

/** Where the content begins under all of the file's compression, and its first bytes. */
export async function startOf(file: Ranges, name = '', contentEncoding?: string): Promise<Start> {
  const { start, files } = await peel(file, name, contentEncoding);
  if (files) throw new SeveralFiles();
  return start;
}

/** The entries of a zip archive of several files, which may lie under other compression. */
export async function archiveOf(
  file: Ranges,
  name: string,
  contentEncoding?: string
): Promise<{ position: Position; entries: readonly ZipEntry[] }> {
  const { start, files = [] } = await peel(file, name, contentEncoding);
  return { position: start.position, entries: files };
}

async function peel(
  file: Ranges,
  name: string,
  contentEncoding?: string
): Promise<{ start: Start; files?: ZipEntry[] | undefined }> {
  const first = new Uint8Array(await file.read(0, SIGNATURE_BYTES));
  let start: Start = { position: { kind: 'plain', offset: 0 }, head: first };
  let files: ZipEntry[] | undefined;
  await peelLayers(
    contentEncoding ?? codingOfFile(name, first),
    () => start.head,
    async (layer) => {
      let { entryName } = start;
      let position: Position;
      if (layer === 'zip') {
        const entries = await withContent(file, start.position, directoryOf);
        if (isWorkbook(entries)) return 'stays';
        const [entry, other] = dataEntries(entries) as [ZipEntry, ZipEntry?];
        files = other && entries;
        if (files) return 'stays';
        entryName = entry.name;
        position = await startWithin(file, start.position, (zip) => startOfEntry(zip, entry));
      } else {
        const inner = layer === 'gzip' ? { kind: layer, offset: 0 } : startOfNative(layer);
        position = await startWithin(file, start.position, async () => inner);
      }
      const head = await headOf(sourceAt(file, position), SIGNATURE_BYTES);
      start = { position, head, entryName };
      return undefined;
    }
  );
  return { start, files };
}

/** The position that `find` gives in the content which begins at `outer`, as one in the file. */
export async function startWithin(
  file: Ranges,
  outer: Position,
  find: (content: Ranges) => Promise<Position>
): Promise<Position> {
  const inner = await withContent(file, outer, find);
  return outer.kind === 'plain' ? inner : { kind: 'nested', outer, inner, offset: 0 };
}

function withContent<Result>(
  file: Ranges,
  outer: Position,
  use: (content: Ranges) => Promise<Result>
): Promise<Result> {
  if (outer.kind === 'plain') return use(file);
  const content = inside(() => sourceAt(file, outer));
  return use(content).finally(() => content.close());
}

export function sourceAt(file: Ranges, position: Position): Source<Position> {
  switch (position.kind) {
    case 'plain':
      return plainSource(file, position);
    case 'gzip':
      return new GzipSource(file, position);
    case 'zip':
      return new ZipSource(file, position);
    case 'native':
      return new NativeSource(file, position);
    case 'nested':
      return nestedSource(file, position);
    case 'sheet':
      return sheetSource(file, position);
    case 'utf8':
      return new Utf8Source(sourceAt(file, position.inner), position.encoding, position.held);
  }
}

/** How much must be inflated again to go on from a position. Undefined where nothing ever must. */
export function repeatedBytes(position: Position): number | undefined {
  if (position.kind === 'native') return position.given;
  if (position.kind === 'zip') return position.native?.given;
  if (position.kind === 'sheet') return position.strings?.entry.size ?? 0;
  if (position.kind === 'utf8') return repeatedBytes(position.inner);
  if (position.kind !== 'nested') return undefined;
  const place = position.inner.kind === 'sheet' ? position.inner.sheet : position.inner;
  return (repeatedBytes(position.inner) ?? 0) + ('offset' in place ? place.offset : 0);
}

export const inside = (open: () => Source): SequentialRanges =>
  new SequentialRanges(open, true, MAX_NESTED_BYTES);

function plainSource(file: Ranges, { offset }: PlainPosition): Source<PlainPosition> {
  return {
    offset,
    get position(): PlainPosition {
      return { kind: 'plain', offset: this.offset };
    },
    async next(this: { offset: number }): Promise<Uint8Array | undefined> {
      const chunk = await file.read(this.offset, CHUNK_BYTES);
      this.offset += chunk.length;
      return chunk.length > 0 ? chunk : undefined;
    },
  };
}

/** Loads the reader of workbooks when the first rows are asked for. */
function sheetSource(file: Ranges, from: SheetPosition): Source<SheetPosition> {
  let source: Source<SheetPosition> | undefined;
  return {
    get offset(): number {
      return source?.offset ?? from.sheet.offset;
    },
    get position(): SheetPosition {
      return source?.position ?? from;
    },
    async next(): Promise<Uint8Array | undefined> {
      if (source === undefined) {
        const { lookupsOf, SheetSource } = await import('../xlsx/source.ts');
        source = new SheetSource(file, from, await lookupsOf(file, from));
      }
      return source.next();
    },
    close: () => source?.close?.(),
  };
}

function nestedSource(file: Ranges, from: NestedPosition): Source<NestedPosition> {
  let outer: Source | undefined;
  const content = inside(() => {
    outer = sourceAt(file, from.outer);
    return outer;
  });
  const inner = sourceAt(content, from.inner);
  return {
    get offset(): number {
      return Math.max(from.offset, outer?.offset ?? 0);
    },
    get position(): NestedPosition {
      return { ...from, inner: inner.position, offset: this.offset };
    },
    next: () => inner.next(),
    close(): void {
      inner.close?.();
      content.close();
    },
  };
}
