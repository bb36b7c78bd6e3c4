import type { ErrorCode } from '../../base/errors/codes.ts';
import { type ErrorFacts, LakegateError } from '../../base/errors/error.ts';
import { retryBinding } from '../../base/retry.ts';
import type { Env } from './env.ts';

/** A thrown error loses its code on the way, and would be taken for a failure of the object. */
export type Answer<Result> =
  | { readonly result: Result; readonly error?: undefined }
  | { readonly error: { code: ErrorCode; message: string } & Pick<ErrorFacts, 'details'> };

export async function answerOf<Result>(
  work: () => Result | Promise<Result>
): Promise<Answer<Result>> {
  try {
    return { result: await work() };
  } catch (thrown) {
    if (!(thrown instanceof LakegateError)) throw thrown;
    const { code, message, details } = thrown;
    return { error: { code, message, details } };
  }
}

export function namespaceOf(env: Env, binding: string): DurableObjectNamespace {
  const namespace = env[binding];
  if (namespace !== undefined) return namespace as DurableObjectNamespace;
  throw new LakegateError(
    'not_configured',
    `The Durable Object binding ${binding} is missing. "lakegate build" prints the lines to add.`
  );
}

/** Makes a call, which must be safe to repeat, to the Durable Object of this name. */
export async function callObject<Calls, Result>(
  env: Env,
  binding: string,
  name: string,
  call: (object: Calls) => Promise<Answer<Result>>
): Promise<Result> {
  const namespace = namespaceOf(env, binding);
  // A stub that has thrown stays broken, so each try takes a new one.
  const answer = await retryBinding(() => call(namespace.getByName(name) as Calls)).catch(
    (cause) => {
      const message = `The Durable Object ${binding} cannot be reached. Try again.`;
      throw new LakegateError('coordinator_unavailable', message, { cause });
    }
  );
  if (answer.error === undefined) return answer.result;
  const { code, message, details } = answer.error;
  throw new LakegateError(code, message, { details });
}
