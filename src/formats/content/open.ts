import { MIB } from '../../base/units.ts';
import { codingOfFile, peelLayers, SIGNATURE_BYTES } from '../compression/layers.ts';
import { type GzipPosition, GzipSource } from './gzip.ts';
import { type NativePosition, NativeSource, startOfNative } from './native.ts';
import { CHUNK_BYTES, headOf, type Ranges, SequentialRanges, type Source } from './source.ts';
import { type Utf8Position, Utf8Source } from './utf8.ts';
import { startOfZip, type ZipPosition, ZipSource } from './zip.ts';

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
  PlainPosition | GzipPosition | ZipPosition | NativePosition | NestedPosition | ConvertedPosition;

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
  const first = new Uint8Array(await file.read(0, SIGNATURE_BYTES));
  let start: Start = { position: { kind: 'plain', offset: 0 }, head: first };
  await peelLayers(
    contentEncoding ?? codingOfFile(name, first),
    () => start.head,
    async (layer) => {
      const outer = start.position;
      const content = outer.kind === 'plain' ? undefined : inside(() => sourceAt(file, outer));
      let inner: Position;
      if (layer === 'zip')
        inner = await startOfZip(content ?? file).finally(() => content?.close());
      else inner = layer === 'gzip' ? { kind: layer, offset: 0 } : startOfNative(layer);
      const position: Position = content ? { kind: 'nested', outer, inner, offset: 0 } : inner;
      const head = await headOf(sourceAt(file, position), SIGNATURE_BYTES);
      start = {
        position,
        head,
        entryName: inner.kind === 'zip' ? inner.entry.name : start.entryName,
      };
    }
  );
  return start;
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
    case 'utf8':
      return new Utf8Source(sourceAt(file, position.inner), position.encoding, position.held);
  }
}

/** How much must be inflated again to go on from a position. Undefined where nothing ever must. */
export function repeatedBytes(position: Position): number | undefined {
  if (position.kind === 'native') return position.given;
  if (position.kind === 'zip') return position.native?.given;
  if (position.kind === 'utf8') return repeatedBytes(position.inner);
  if (position.kind !== 'nested') return undefined;
  return (
    (repeatedBytes(position.inner) ?? 0) + ('offset' in position.inner ? position.inner.offset : 0)
  );
}

const inside = (open: () => Source): SequentialRanges =>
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
