import { LakegateError } from '../../base/errors/error.ts';

export function damaged(container: string, fault: string, cause?: unknown): LakegateError {
  const message = `The ${container} data is damaged or cut short: ${fault}.`;
  return new LakegateError('invalid_compression', message, { cause });
}

export function unsupported(message: string): LakegateError {
  return new LakegateError('unsupported_compression', message);
}

export function tooLarge(maxBytes: number): LakegateError {
  const message = `The payload inflates to more than ${maxBytes} bytes. Send it in smaller parts.`;
  return new LakegateError('payload_too_large', message, { details: { limit: maxBytes } });
}
