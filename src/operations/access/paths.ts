import { LakegateError } from '../../base/errors/error.ts';
import { STREAM_ZONES, streamsUnder } from '../../lake/paths.ts';
import { overlap } from '../../lake/stream.ts';
import { ADMIN, type Caller, type Right } from './caller.ts';

/** Outside the streams' zones lie the keys themselves, so no stored key has a right there. */
export function requireOnPath(caller: Caller, right: Right, path: string): void {
  if (caller === ADMIN) return;
  const streams = streamsUnder(path);
  if (streams === undefined) {
    const message = `Only the admin key reads outside ${STREAM_ZONES.join('/, ')}/.`;
    throw new LakegateError('forbidden', message);
  }
  caller.require(right, streams);
}

export function readsAllUnder(caller: Caller, prefix: string): boolean {
  const streams = streamsUnder(prefix);
  return caller === ADMIN || (streams !== undefined && caller.may('read', streams));
}

/** Decided by the patterns alone, so the answer does not tell which streams exist. */
export function readsSomeUnder(caller: Caller, prefix: string): boolean {
  const streams = streamsUnder(prefix);
  if (streams === undefined) return STREAM_ZONES.some((zone) => zone.startsWith(prefix));
  return caller.streams.some((own) => overlap(own, streams));
}
