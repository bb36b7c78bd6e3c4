import { LakegateError } from '../../base/errors/error.ts';
import type { Stream } from '../../lake/stream.ts';
import type { Config } from '../../operations/config/schema.ts';
import { UPLOAD_DEFAULTS } from '../../operations/config/settings/uploads.ts';
import { settingsOf } from '../../operations/config/stream-settings.ts';

export function limitsOf(config: Config, stream: Stream): typeof UPLOAD_DEFAULTS {
  return { ...UPLOAD_DEFAULTS, ...settingsOf(config, stream).uploads };
}

export function fileTooLarge(
  limit: number,
  remedy = 'Split it, or raise uploads.maxBytes.'
): LakegateError {
  const message = `A file here holds at most ${limit.toLocaleString('en')} bytes. ${remedy}`;
  return new LakegateError('payload_too_large', message, { details: { limit } });
}
