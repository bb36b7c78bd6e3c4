import type { CodeTable } from '../kind.ts';

export const registryCodes = {
  subject_not_found: ['missing', 'The registry has no such subject'],
  version_not_found: ['missing', 'The subject has no such version'],
  schema_not_found: ['missing', 'The registry has no such schema'],
  subject_soft_deleted: ['missing', 'The subject is already soft-deleted'],
  subject_not_soft_deleted: ['missing', 'A subject is soft-deleted before it is deleted for good'],
  version_soft_deleted: ['missing', 'The version is already soft-deleted'],
  version_not_soft_deleted: ['missing', 'A version is soft-deleted before it is deleted for good'],
  subject_config_not_found: ['missing', 'The subject has no compatibility settings of its own'],
  subject_mode_not_found: ['missing', 'The subject has no mode of its own'],
  incompatible_schema: ['conflict', "The schema breaks the subject's compatibility level"],
  invalid_subject: ['rejected', 'The name cannot be a subject'],
  invalid_version: ['rejected', 'A version is a positive number or "latest"'],
  invalid_compatibility: ['rejected', 'The compatibility settings are wrong or not supported'],
  invalid_mode: ['rejected', 'The registry has no such mode'],
  operation_not_permitted: ['rejected', "The subject's mode or history does not allow the change"],
  version_referenced: ['rejected', 'Another schema refers to the version'],
  registry_busy: ['unavailable', 'Too many changes to the registry are under way at once'],
  registry_unreadable: ['unavailable', "The registry's files are damaged or of a later release"],
} as const satisfies CodeTable;
