import { LakegateError } from '../../base/errors/error.ts';
import { matchesStream } from '../../lake/stream.ts';

export const RIGHTS = ['write', 'read', 'contracts', 'admin'] as const;
export type Right = (typeof RIGHTS)[number];

/** Stands for a stream when an action reaches all of them. */
export const EVERY_STREAM = '*';

/** What a caller with a stored key has, and the admin key has not. */
export interface Grant {
  readonly id: string;
  /** Of the secret that was presented. */
  readonly hash: string;
  readonly expiresAt: string | undefined;
  readonly rateLimit: number | undefined;
  /** Makes the key publishable: it only sends Segment's calls, from pages of these origins. */
  readonly origins?: readonly string[] | undefined;
}

/** Who sent a request, and what they may do. `admin` includes the other rights. */
export class Caller {
  constructor(
    readonly name: string,
    readonly rights: readonly Right[],
    readonly streams: readonly string[],
    readonly grant?: Grant
  ) {}

  /** On at least one stream. `any` asks for no particular right. */
  holds(right: Right | 'any'): boolean {
    if (right === 'any') return this.rights.length > 0;
    return this.rights.includes(right) || this.rights.includes('admin');
  }

  /** `stream` may be a pattern, which must then lie wholly inside one of the caller's. */
  may(right: Right | 'any', stream: string): boolean {
    return this.holds(right) && this.streams.some((pattern) => matchesStream(pattern, stream));
  }

  require(right: Right | 'any', stream?: string): void {
    if (stream === undefined ? this.holds(right) : this.may(right, stream)) return;
    const what = right === 'any' ? 'a right' : `the ${right} right`;
    const where = stream === EVERY_STREAM ? 'every stream' : stream;
    throw new LakegateError('forbidden', `This key needs ${what}${where ? ` on ${where}` : ''}.`);
  }
}

export const ADMIN = new Caller('admin', ['admin'], [EVERY_STREAM]);
export const ANONYMOUS = new Caller('anonymous', [], []);
