import { LakegateError } from '../../../base/errors/error.ts';
import { isLoopback } from '../../../lake/transport.ts';
import { isSecure } from '../../../operations/config/settings/secure-url.ts';
import { sourceFailed } from '../steps/retry.ts';
import type { Step } from '../steps/step.ts';
import { type Credentials, credentialsOf } from './credentials.ts';
import { type Answer, errorOf, exchange } from './exchange.ts';
import { Mask } from './mask.ts';
import { Pacer } from './pacer.ts';
import { pauseSecondsOf } from './quota.ts';

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];
const MAX_PAUSE_MS = 24 * 3600_000;
/** Longer waits are left to the job runner, but a redirect or a new token would not outlast one. */
const MAX_WAIT_MS = { first: 3000, further: 240_000 };

/** A pull's API, for the length of one step. */
export class Source {
  readonly mask: Mask;
  readonly pacer: Pacer;
  readonly #home: URL;

  constructor(private readonly step: Step) {
    this.mask = new Mask(step.pull.auth);
    this.pacer = new Pacer(step.runtime, step.pull);
    this.#home = new URL(step.pull.url);
  }

  /** A 2xx answer, or a 404 that stands for an empty one. The arguments may hold the marks of `mask`. */
  async get(address: string, json?: string): Promise<Answer> {
    const { runtime, pull, run } = this.step;
    const sentBefore = run.counts.requests;
    const credentials = await credentialsOf(runtime, pull.auth, this.mask, async (url, init) =>
      this.#accepted(await this.#send(url, init, MAX_WAIT_MS.first))
    );
    const own = Object.entries({ ...pull.headers, ...credentials.headers });
    let url = new URL(this.mask.restore(address));
    let body = json && this.mask.restore(json);
    let method = body ? 'POST' : (pull.method ?? 'GET');
    let hasLeft = false;
    for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
      // Once away, the other origin chooses the path, so a way back gets no credentials either.
      hasLeft ||= url.origin !== this.#home.origin;
      const headers = new Headers({ 'user-agent': 'lakegate' });
      if (body) headers.set('content-type', 'application/json');
      if (hasLeft && body)
        throw refused(`${this.#home.host} would have the body sent to another origin.`);
      if (hasLeft) this.#prepareForeign(url);
      else {
        for (const [name, value] of own) headers.set(name, String(value));
        setQuery(url, credentials.query ?? {});
      }
      const maxWaitMs = MAX_WAIT_MS[run.counts.requests === sentBefore ? 'first' : 'further'];
      const answer = await this.#send(url, { method, headers, body }, maxWaitMs);
      const location = REDIRECTS.includes(answer.status) && answer.headers.get('location');
      if (!location || !URL.canParse(location, url.href)) return this.#final(answer, credentials);
      answer.close();
      url = new URL(location, url);
      // A browser drops the body after a 301 or 302 too, but it holds the query and the cursor.
      if (answer.status === 303) [method, body] = ['GET', undefined];
    }
    throw refused(`${this.#home.host} redirects more than ${MAX_REDIRECTS} times.`);
  }

  /** For an answer that says so only in its body. Holds the provider's pulls, and gives the error. */
  async throttled({ headers }: Answer, message: string): Promise<LakegateError> {
    const { runtime, run } = this.step;
    const now = +runtime.now();
    const seconds = pauseSecondsOf({ status: 429, headers }, now) ?? 2 ** run.pauses;
    await this.pacer.pauseUntil(now + Math.min(Math.ceil(seconds * 1000), MAX_PAUSE_MS));
    return new LakegateError('pull_throttled', message);
  }

  #prepareForeign(url: URL): void {
    if (!isSecure(url) || (isLoopback(url) && !isLoopback(this.#home))) {
      throw refused(`${this.#home.host} pointed to a URL that is not plain, public https.`);
    }
    const isClean = (text: string): boolean => this.mask.hide(text) === text;
    url.search = url.search.slice(1).split('&').filter(isClean).join('&');
    if (!isClean(url.href)) throw refused('The source put a secret into a link to another origin.');
  }

  #send(url: URL, init: RequestInit, maxWaitMs: number): Promise<Answer> {
    const send = (): Promise<Answer> => {
      this.step.run.counts.requests++;
      return exchange(url, init, this.step.pull.timeoutSeconds * 1000);
    };
    return this.pacer.paced(maxWaitMs, send);
  }

  async #final(answer: Answer, { forget }: Credentials): Promise<Answer> {
    const { emptyIfMissing } = this.step.pull;
    if (answer.status === 404 && emptyIfMissing) return answer;
    if (answer.status !== 401 || !forget) return this.#accepted(answer);
    answer.close();
    await forget();
    throw sourceFailed(`${answer.url.host} answered 401 to the access token.`);
  }

  async #accepted(answer: Answer): Promise<Answer> {
    const { status, url } = answer;
    if (status >= 200 && status < 300) return answer;
    answer.close();
    const now = +this.step.runtime.now();
    const seconds = pauseSecondsOf(answer, now);
    if (seconds === undefined) throw errorOf(answer);
    const pauseMs = seconds * 1000;
    await this.pacer.pauseUntil(now + Math.min(Math.ceil(pauseMs), MAX_PAUSE_MS));
    const message = `${url.host} answered ${status}, and asked for a pause of ${Math.ceil(seconds)} s.`;
    if (pauseMs > MAX_PAUSE_MS) throw refused(message);
    // GitHub, for one, throttles with 403.
    const isThrottled = status === 429 || status === 403;
    throw isThrottled ? new LakegateError('pull_throttled', message) : errorOf(answer);
  }
}

/** Unlike `searchParams.set`, leaves the other parameters as they are spelled. */
export function setQuery(url: URL, values: Readonly<Record<string, string | undefined>>): URL {
  for (const [name, value] of Object.entries(values)) {
    if (value === undefined) continue;
    const pairs = url.search.slice(1).split('&');
    const others = pairs.filter((pair) => pair !== '' && !new URLSearchParams(pair).has(name));
    url.search = [...others, `${encodeURIComponent(name)}=${encodeURIComponent(value)}`].join('&');
  }
  return url;
}

const refused = (message: string): LakegateError => new LakegateError('pull_refused', message);
