import { LakegateError } from '../../base/errors/error.ts';
import { DROP, nameOf } from '../../lake/paths.ts';
import type { Stream } from '../../lake/stream.ts';

const MAX_NAME_LENGTH = 255;

interface Named {
  readonly id: string;
  readonly stream: Stream;
  readonly name: string;
}

/** Composed, because macOS spells `é` in two characters and the name decides what supersedes. */
export function checkName(name: string): string {
  if (name.trim() === '' || name.length > MAX_NAME_LENGTH || /[\p{Cc}\p{Cs}\uFFFD]/u.test(name)) {
    throw new LakegateError(
      'invalid_name',
      `A file's name is 1 to ${MAX_NAME_LENGTH} characters of UTF-8, with no control characters.`
    );
  }
  return name.normalize('NFC');
}

/** For a name that its sender cannot be asked to change. Its end tells its format, so that stays. */
export function fittingName(name: string): string {
  const end = name.normalize('NFC').replaceAll('\\', '/').slice(-MAX_NAME_LENGTH);
  return end.replace(/[\p{Cc}\p{Cs}\uFFFD]/gu, '_').trim() || '_';
}

/** ADLS takes no name that ends in a dot. */
const leafOf = ({ id, name }: Named): string => `${id}.${nameOf(name).replace(/\.$/, '~2E')}`;

/** Where a file is kept. Only the gateway writes here. */
export const keptPath = (file: Named, isSealed: boolean): string =>
  `landing/${file.stream}/files/${leafOf(file)}${isSealed ? '.sealed' : ''}`;

export const uploadsOf = (stream: Stream): string => `landing/${stream}/uploads/`;

/** The one blob that a partner's SAS can write. */
export const uploadPath = (file: Named): string => uploadsOf(file.stream) + leafOf(file);

/** A partner writes these past the gateway, so their sensitive fields are not sealed. */
export const isPartnerWritten = (path: string): boolean =>
  path.startsWith(DROP) || /^landing\/[^/]+\/[^/]+\/uploads\//.test(path);

export function parseUploadPath(path: string): { stream: string; id: string } | undefined {
  const [, stream, id] =
    /^landing\/([\w-]+\/[\w.-]*[\w-])\/uploads\/([\w-]+)\.[^/]+$/.exec(path) ?? [];
  return stream === undefined || id === undefined ? undefined : { stream, id };
}
