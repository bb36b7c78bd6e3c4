// Applies a stream's sensitive fields to what was stored before they were named.

import { LakegateError } from '../../../base/errors/error.ts';
import { MINUTE_MS } from '../../../base/units.ts';
import { matchesStream, type Stream } from '../../../lake/stream.ts';
import type { Config } from '../../../operations/config/schema.ts';
import type { SensitiveSettings } from '../../../operations/config/settings/redaction.ts';
import { redactorOf } from '../../../pipeline/redaction/index.ts';
import type { Pipeline } from '../../../pipeline/submission.ts';
import type { Erasure } from '../shapes.ts';

/** A deployment reaches Durable Objects one by one, so the job may meet the old settings. */
const ROLLOUT_MS = 15 * MINUTE_MS;

const settingsIn = ({ streams }: Config, stream: string): SensitiveSettings[] =>
  Object.entries(streams).flatMap(([pattern, { sensitive }]) =>
    sensitive && matchesStream(pattern, stream) ? sensitive : []
  );

const fieldsIn = (config: Config, stream: string): string[] => [
  ...new Set(settingsIn(config, stream).flatMap(({ drop, hash }) => [...drop, ...hash])),
];

/** Throws unless they can be applied to what is stored. */
export function fieldsToRedact(pipeline: Pipeline, stream: Stream): string[] {
  if (redactorOf(pipeline, stream) === undefined) {
    const message = `${stream} has no sensitive fields. Name them in the configuration, and deploy it.`;
    throw new LakegateError('invalid_request', message);
  }
  const dropped = settingsIn(pipeline.config, stream).flatMap(({ drop }) => drop);
  const byIndex = dropped.find((pointer) => /\/\d+$/.test(pointer));
  if (byIndex !== undefined) {
    const message = `${byIndex} may drop an element by its index, and a stored list does not show whether it has lost that already.`;
    throw new LakegateError('invalid_request', message);
  }
  return fieldsIn(pipeline.config, stream);
}

export class RedactionEdit {
  readonly #redact: ((json: Uint8Array) => Uint8Array) | undefined;

  constructor(
    pipeline: Pipeline,
    { stream, fields = [], requested }: Pick<Erasure, 'stream' | 'fields' | 'requested'>
  ) {
    const known = fieldsIn(pipeline.config, stream);
    const isEarly = +pipeline.now() - Date.parse(requested) < ROLLOUT_MS;
    if (isEarly && fields.some((field) => !known.includes(field))) {
      throw new LakegateError('not_configured', 'The new settings have yet to reach this job.');
    }
    if (known.length > 0) fieldsToRedact(pipeline, stream as Stream);
    const redactor = redactorOf(pipeline, stream as Stream);
    this.#redact = redactor && ((json) => redactor.stored(json));
  }

  record(json: Uint8Array): Uint8Array | undefined {
    const redacted = this.#redact?.(json);
    // A copy, since the redactor's buffer has room to spare.
    return redacted && redacted !== json ? redacted.slice() : undefined;
  }

  /** Any text may hold a sensitive value. */
  mayBeIn(bytes: Uint8Array): boolean {
    return bytes.length > 0;
  }
}
