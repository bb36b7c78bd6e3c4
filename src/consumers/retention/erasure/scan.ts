// A pass of an edit through one place that holds stored records, a bounded step at a time.

import type { Runtime } from '../../../pipeline/runtime.ts';
import type { Edit } from './edit.ts';
import type { ErasureRecord, PhaseCursor } from './record.ts';
import { changeWork } from './work.ts';

export interface Scanned {
  readonly change?: Partial<ErasureRecord>;
  /** Unset at the end. */
  readonly next?: PhaseCursor | undefined;
}

/** Undefined when it has to wait. In a dry run, it only counts. */
export type Scan = (
  runtime: Runtime,
  record: ErasureRecord,
  edit: Edit
) => Promise<Scanned | undefined>;

export const lookOf = ({ erasure, look }: ErasureRecord): string => `${erasure}.${look}`;

/** Before a record goes, since only it tells its key. Gives how many there are now, if more. */
export async function keepKeys(
  runtime: Runtime,
  record: ErasureRecord,
  { newKeys }: Edit
): Promise<number | undefined> {
  if (!newKeys?.size) return undefined;
  let count = 0;
  await changeWork(runtime, record, (work) => {
    const keys = [...new Set([...(work?.keys ?? []), ...newKeys])];
    count = keys.length;
    return work && count > work.keys.length ? { ...work, keys } : undefined;
  });
  return count;
}
