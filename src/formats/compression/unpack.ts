import { hasCode } from '../../base/errors/error.ts';
import type { Payload } from '../payload.ts';
import { inflate } from './index.ts';
import { type Compression, peelLayers } from './layers.ts';
import { extract, isWorkbook, listEntries, soleEntry } from './zip.ts';

export interface Unpacked {
  /** The layers that were taken off, outermost first. */
  readonly compression: readonly Compression[];
  /** What a zip archive calls its file. */
  readonly entryName?: string | undefined;
}

const USUAL_RATIO = 24;

/** Takes every layer of compression off a payload that is held whole. */
export async function unpack(payload: Payload, contentEncoding?: string): Promise<Unpacked> {
  let entryName: string | undefined;
  const peel = async (layer: Compression): Promise<'stays' | undefined> => {
    const { bytes } = payload;
    if (layer !== 'zip') await inflateWithinBudget(payload, (cap) => inflate(layer, bytes, cap));
    else {
      const entries = await listEntries(bytes);
      if (isWorkbook(entries)) return 'stays';
      const entry = soleEntry(entries);
      entryName = entry.name;
      await inflateWithinBudget(payload, (cap) => extract(bytes, entry, cap));
    }
    return undefined;
  };
  const compression = await peelLayers(contentEncoding, () => payload.bytes, peel);
  return { compression, entryName };
}

/** The inflated size is unknown until the end, so the claim on memory grows in steps. */
async function inflateWithinBudget(
  payload: Payload,
  inflateUpTo: (maxBytes: number) => Uint8Array
): Promise<void> {
  const { bytes, limits } = payload;
  for (let step = 2 ** 16 + bytes.length * USUAL_RATIO; ; step *= 8) {
    const cap = Math.min(step, limits.maxBytes);
    // The last try's output is gone. Waiters that each kept its claim could block one another.
    await payload.reserve(bytes.length);
    await payload.reserve(2 * (bytes.length + cap));
    try {
      payload.bytes = inflateUpTo(cap);
      return;
    } catch (error) {
      if (cap === limits.maxBytes || !hasCode(error, 'payload_too_large')) throw error;
    }
  }
}
