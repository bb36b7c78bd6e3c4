import { LakegateError } from '../../base/errors/error.ts';
import { withConnection } from '../../base/invocation.ts';
import { type RetryPolicy, retry, retryAfterSeconds } from '../../base/retry.ts';
import { parseSecureUrl } from '../../lake/credentials/urls.ts';
import type { StatusSettings } from '../../operations/config/settings/retention.ts';
import type { Pipeline } from '../../pipeline/submission.ts';
import type { Batch } from '../../sources/batches/batch.ts';

const DEFAULT_TIMEOUT_SECONDS = 10;
const MAX_ANSWER_BYTES = 65_536;
/** After this, a step asks about no more batches, so a slow consumer cannot make it long. */
const STEP_MS = 30_000;

/** The consumer could not say, as opposed to saying no. */
class Outage extends Error {
  constructor(
    message: string,
    readonly retryAfter?: number | undefined
  ) {
    super(message);
  }
}

const POLICY: RetryPolicy = {
  attempts: 3,
  firstMs: 200,
  longestMs: 1000,
  budgetMs: 15_000,
  longestRetryAfterMs: 2000,
  isTransient: (error) => error instanceof Outage,
};

/** Asks a consumer's status URL about batches, for one step of a rule. */
export class ConsumerStatus {
  /** Holds for the rest of the step, or each batch would wait for its own timeouts. */
  #outage: string | undefined;
  #ends: number | undefined;

  constructor(
    readonly secrets: Pick<Pipeline, 'secret'>,
    readonly settings: StatusSettings
  ) {}

  /** Why the batch must stay. Undefined only after a clear yes. A reason quotes no URL or answer. */
  async objection({ stream, id, duplicateOf }: Batch): Promise<string | undefined> {
    this.#ends ??= Date.now() + STEP_MS;
    if (this.#outage) return this.#outage;
    if (Date.now() > this.#ends) return 'The status URL is slow, and is asked in a later run.';
    try {
      // A duplicate has the rows of the batch that it repeats, and consumers know only that one.
      return await retry(POLICY, () => withConnection(() => this.#ask(stream, duplicateOf ?? id)));
    } catch (error) {
      if (!(error instanceof Outage || error instanceof LakegateError)) throw error;
      this.#outage = error.message;
      return this.#outage;
    }
  }

  async #ask(stream: string, batch: string): Promise<string | undefined> {
    const { url: given, secret, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS } = this.settings;
    const url = given.includes(':')
      ? parseSecureUrl(given, 'The status URL')
      : parseSecureUrl(this.secrets.secret(given), given);
    // Appended as text, since a query that is written anew could lose its signature.
    url.search += `${url.search ? '&' : ''}${new URLSearchParams({ stream, batch })}`;
    const headers = {
      accept: 'application/json',
      'user-agent': 'Lakegate',
      ...(secret && { authorization: `Bearer ${this.secrets.secret(secret)}` }),
    };
    const unanswered = ({ name }: Error): never => {
      const isLate = /^(Timeout|Abort)Error$/.test(name);
      const what = isLate ? `did not answer within ${timeoutSeconds} s` : 'could not be reached';
      throw new Outage(`The status URL ${what}.`);
    };
    const signal = AbortSignal.timeout(timeoutSeconds * 1000);
    const response = await fetch(url, { headers, redirect: 'manual', signal }).catch(unanswered);
    const { status } = response;
    if (status === 200) return objectionIn(await jsonOf(response).catch(unanswered), batch);
    await response.body?.cancel();
    const reason = `The status URL answered ${status}.`;
    if (status === 429 || status >= 500) {
      throw new Outage(reason, retryAfterSeconds(response.headers));
    }
    return reason;
  }
}

function objectionIn(answer: unknown, batch: string): string | undefined {
  const { done, batch: named = batch } = Object(answer);
  if (named !== batch) return 'The status URL answered about another batch.';
  if (done === true) return undefined;
  return done === false
    ? 'The status URL says that its consumer is not done with it.'
    : 'The status URL did not answer {"done": true}.';
}

/** Undefined for a body that is no JSON, or too long. */
async function jsonOf({ body }: Response): Promise<unknown> {
  const pieces: Uint8Array[] = [];
  let length = 0;
  for await (const piece of body ?? []) {
    length += piece.length;
    if (length > MAX_ANSWER_BYTES) return undefined;
    pieces.push(piece);
  }
  try {
    return JSON.parse(new TextDecoder().decode(Buffer.concat(pieces)));
  } catch {
    return undefined;
  }
}
