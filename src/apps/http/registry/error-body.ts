import type { ErrorCode } from '../../../base/errors/codes.ts';
import type { LakegateError } from '../../../base/errors/error.ts';

/** The numbers that Confluent's clients branch on. Any other error has its HTTP status. */
const CONFLUENT_CODES: Partial<Record<ErrorCode, number>> = {
  subject_not_found: 40401,
  version_not_found: 40402,
  schema_not_found: 40403,
  subject_soft_deleted: 40404,
  subject_not_soft_deleted: 40405,
  version_soft_deleted: 40406,
  version_not_soft_deleted: 40407,
  subject_config_not_found: 40408,
  subject_mode_not_found: 40409,
  invalid_schema: 42201,
  invalid_version: 42202,
  invalid_compatibility: 42203,
  invalid_mode: 42204,
  operation_not_permitted: 42205,
  version_referenced: 42206,
  invalid_subject: 42208,
};

export function registryErrorBody(
  error: LakegateError,
  status: number
): { error_code: number; message: string } {
  return { error_code: CONFLUENT_CODES[error.code] ?? status, message: error.message };
}
