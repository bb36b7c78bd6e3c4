import { sha256 } from '../../lake/digest.ts';
import type { VersionSettings } from '../../operations/config/schema.ts';
import { keyFields, pointerOfField } from '../../pipeline/key.ts';

/** A digest of the settings that give a record its version. Two spellings of a field are one. */
export function ruleOf(settings: VersionSettings): string {
  const { newestBy, deletedWhen = {} } = settings;
  const tests = Object.entries(deletedWhen).map(([field, wanted]) =>
    JSON.stringify([pointerOfField(field), wanted])
  );
  const fields = [keyFields(settings).map(pointerOfField), newestBy && pointerOfField(newestBy)];
  return sha256(JSON.stringify([fields, tests.sort()])).slice(0, 12);
}
