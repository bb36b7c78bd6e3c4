import { hasCode } from '../../../base/errors/error.ts';
import type { Recovery } from '../../../lake/lake.ts';
import type { Runtime } from '../../../pipeline/runtime.ts';
import type { Change, ErasureRecord } from './record.ts';

const WARNINGS: Record<Recovery, string> = {
  'soft delete':
    'The storage account has soft delete, and keeps a copy of what is erased until its retention period ends.',
  versioning:
    'The storage account has versioning, and keeps what is erased in previous versions until those are deleted.',
};

/** Adds a warning if the account keeps what this erasure overwrites or deletes. */
export async function warnOfRecovery({ lake }: Runtime, record: ErasureRecord): Promise<Change> {
  const { stream, erasure, blobs, events, rejected, rewritten, removed, warnings = [] } = record;
  const counts = [blobs.length, events?.length, rejected?.length, rewritten?.count, removed?.count];
  if (!counts.some(Boolean) && record.zoneRows === 0) return {};
  const probe = `system/erasure-work/${stream}/${erasure}.probe`;
  const kept = await lake.probeRecovery(probe).catch((thrown): Recovery[] => {
    if (!hasCode(thrown, 'lake_denied')) throw thrown;
    return [];
  });
  return kept.length > 0 ? { warnings: [...kept.map((each) => WARNINGS[each]), ...warnings] } : {};
}
