import { LakegateError } from '../errors/error.ts';

/**
 * Refuses stored state that this release would misread. `format` is a record's number, or its
 * digits in a blob's metadata. The error is of the kind that callers wait out, as they do an
 * outage, so the state stays as it is for the release that wrote it.
 */
export function checkFormat(what: string, format: unknown, newest = 1): void {
  const isNumber = typeof format === 'number' || typeof format === 'string';
  if (!isNumber || !/^[1-9]\d{0,8}$/.test(String(format))) throw damaged(what, 'has no format');
  if (Number(format) <= newest) return;
  throw new LakegateError(
    'state_unreadable',
    `${what} has format ${format}, and this release reads up to format ${newest}. Deploy the newer release that wrote it.`
  );
}

/** A JSON record, once its `format` has been checked. */
export function parseRecord<Value>(what: string, json: string, newest = 1): Value {
  let record: (Value & { format?: unknown }) | null;
  try {
    record = JSON.parse(json);
  } catch {
    throw damaged(what, 'is not JSON');
  }
  checkFormat(what, record?.format, newest);
  return record as Value;
}

function damaged(what: string, fault: string): LakegateError {
  return new LakegateError(
    'state_unreadable',
    `${what} ${fault}. If a newer release wrote it, deploy that release; otherwise restore it.`
  );
}
