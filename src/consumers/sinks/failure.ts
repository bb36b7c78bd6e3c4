import { LakegateError } from '../../base/errors/error.ts';

const HINTS: Readonly<Record<number, string>> = {
  401: 'Check its secret.',
  403: "Check its secret's rights and expiry, and its quota.",
  404: 'Check that it exists.',
  410: 'Check that it exists.',
};

interface Facts {
  readonly status?: number | undefined;
  /** Set when the sink is busy, not broken. */
  readonly pauseMs?: number | undefined;
}

/** Its message goes to logs and dead letters, so it never repeats what a sink or an SDK said. */
export class SinkFailure extends LakegateError {
  readonly status: number | undefined;
  readonly pauseMs: number | undefined;

  constructor(message: string, { status, pauseMs }: Facts = {}) {
    super('sink_unavailable', message);
    this.status = status;
    this.pauseMs = pauseMs;
  }

  /** In seconds, for `retry`. */
  get retryAfter(): number | undefined {
    return this.pauseMs && this.pauseMs / 1000;
  }

  static ofStatus(status: number, pauseMs?: number): SinkFailure {
    const hint = status >= 300 && status < 400 ? 'Redirects are not followed.' : HINTS[status];
    const message = `The sink answered ${status}.${hint ? ` ${hint}` : ''}`;
    return new SinkFailure(message, { status, pauseMs });
  }
}

export function hasStatus(thrown: unknown, ...statuses: number[]): thrown is SinkFailure {
  return thrown instanceof SinkFailure && statuses.includes(thrown.status ?? 0);
}
