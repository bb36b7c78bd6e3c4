import { hasCode } from '../../base/errors/error.ts';
import type { Secrets } from '../../lake/credentials/secrets.ts';
import { otlpSettings } from '../../operations/tracing/settings.ts';
import { type Check, failed, passed } from './report.ts';

/** None when export is not asked for. */
export function telemetryChecks(secrets: Secrets): Check[] {
  try {
    return otlpSettings(secrets) ? [passed('OpenTelemetry', 'Export is on.')] : [];
  } catch (error) {
    if (!hasCode(error, 'not_configured')) throw error;
    return [failed('OpenTelemetry', 'A setting is wrong, so nothing is exported.', error.message)];
  }
}
