// GraphQL reports a failure with status 200, often beside a part of the data.

import { kindAt, valueAt } from '../../../canonical/walk.ts';
import { itemsOf, scalarAt } from './records.ts';

const TOLD_ERRORS = 3;
const THROTTLED = /^(THROTTLED|RATE_?LIMIT(ED)?)$/;

export interface QueryFailure {
  readonly message: string;
  readonly isThrottled: boolean;
}

/** An error's own message may quote data or a secret, so only its code and its place are told. */
export function failureIn(json: Uint8Array): QueryFailure | undefined {
  const value = json.length > 0 ? valueAt(json, '/errors') : undefined;
  if (value === undefined || kindAt(value) === 'null') return undefined;
  const errors = kindAt(value) === 'array' ? itemsOf(value) : [value];
  if (errors.length === 0) return undefined;
  const told = errors.slice(0, TOLD_ERRORS).map(describe).filter(Boolean).join('; ');
  const count = errors.length === 1 ? 'an error' : `${errors.length} errors`;
  return {
    message: `The GraphQL answer has ${count}${told && `: ${told}`}.`,
    isThrottled: errors.every((error) => THROTTLED.test(codeOf(error) ?? '')),
  };
}

function codeOf(error: Uint8Array): string | undefined {
  const code = scalarAt(error, '/extensions/code') ?? scalarAt(error, '/type');
  return code && /^[A-Za-z_-]{1,40}$/.test(code) ? code : undefined;
}

function describe(error: Uint8Array): string {
  const [line, column] = ['line', 'column'].map((name) =>
    Number(scalarAt(error, `/locations/0/${name}`))
  );
  const place = line && column && `at line ${line}, column ${column} of the query`;
  return [codeOf(error), place].filter(Boolean).join(' ');
}
