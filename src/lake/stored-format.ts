import { LakegateError } from '../base/errors/error.ts';

// `state_unreadable` is of the kind that jobs and senders wait out, as they do an outage. So after
// a rollback, the state stays as it is for the release that wrote it.

/** A record that is not JSON, or that has no format. */
export class DamagedRecord extends LakegateError {
  constructor(what: string, fault: string) {
    super(
      'state_unreadable',
      `${what} ${fault}. If a newer release wrote it, deploy that release; otherwise restore it.`
    );
  }
}

/** `format` is a number, or its digits in a blob's metadata. */
export function isNewerFormat(format: unknown, newest = 1): boolean {
  return Number(format) > newest;
}

/** Lets anything but a higher number pass, since other programs write blobs and rows too. */
export function refuseNewer(what: string, format: unknown, newest = 1): void {
  if (!isNewerFormat(format, newest)) return;
  throw new LakegateError(
    'state_unreadable',
    `${what} has format ${Number(format)}, and this release reads up to format ${newest}. Deploy the newer release that wrote it.`
  );
}

/** One of Lakegate's own JSON records, which must have a `format` from 1 to `newest`. */
export function parseRecord<Value>(what: string, json: string, newest = 1): Value {
  let record: (Value & { format?: number }) | null;
  try {
    record = JSON.parse(json);
  } catch {
    throw new DamagedRecord(what, 'is not JSON');
  }
  const format = record?.format ?? 0;
  if (!Number.isInteger(format) || format < 1) throw new DamagedRecord(what, 'has no format');
  refuseNewer(what, format, newest);
  return record as Value;
}
