// Answers whose types the gateway keeps beside code that does not compile for a browser.
// ../../shapes-fit.ts holds these to them.

import type { TableLayout } from '../../../../consumers/tables/shapes.ts';

export interface ReplayOutcome {
  readonly status: 'created' | 'already_exists' | 'suppressed' | 'refused';
  readonly path?: string;
  readonly quarantine?: string;
  readonly message?: string;
}

export interface Missed {
  readonly due: string;
  readonly deadline: string;
}

export interface RejectedRow {
  readonly line: number;
  readonly code: string;
  readonly message: string;
  readonly text?: string;
}

export interface SinkStatus {
  readonly sink: string;
  readonly state: 'current' | 'behind' | 'retrying';
  readonly deadLetters: number;
  readonly reason?: string;
  readonly retryAt?: string;
}

export interface LetterFacts {
  readonly id: string;
  readonly created: string;
  readonly reason: string;
  readonly attempts: number;
  readonly count: number;
  readonly example?: string;
  readonly backlog?: object;
}

export type TableDescription = TableLayout & {
  readonly state: 'current' | 'behind' | 'widening' | 'awaiting approval' | 'stopped' | 'failing';
  readonly reason?: string;
  readonly rewrite?: { readonly bytes: number; readonly seconds: number; readonly dollars: number };
  readonly updated?: string;
  readonly rows: number;
  readonly fileCount: number;
  readonly bytes: number;
  readonly unfit: Readonly<Record<string, number>>;
  readonly unreadable: {
    readonly count: number;
    readonly latest: readonly { readonly path: string; readonly reason: string }[];
  };
};

/** An item of `GET /events/{source}/{type}`. */
export interface ListedEvent {
  readonly id: string;
  readonly ordinal: number;
  readonly size: number;
  readonly received: string;
  readonly key: string;
  readonly contract?: string | undefined;
}
