import { kindOf } from './codes.ts';
import { LakegateError } from './error.ts';

/** What a log may say of a failure. Most messages can quote a payload or a signed URL. */
export function loggable(thrown: unknown): Record<string, string | undefined> {
  // Work that goes on past a failure throws all of them in the end.
  if (thrown instanceof AggregateError && thrown.errors[0]) return loggable(thrown.errors[0]);
  if (thrown instanceof LakegateError) {
    const isOurs = kindOf(thrown.code) === 'unavailable';
    return { code: thrown.code, reason: isOurs ? thrown.message : undefined };
  }
  if (!(thrown instanceof Error)) return { code: 'internal_error' };
  const { name, message, stack = '' } = thrown;
  const frames = stack.slice(stack.indexOf(message) + message.length).match(/^ {4}at .*$/gm);
  return {
    code: 'internal_error',
    error: name,
    stack: frames?.map((frame) => frame.trim()).join(' | '),
  };
}
