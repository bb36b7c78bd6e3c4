import { readdirSync, realpathSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { formatOfFileName } from '../../../formats/media-types.ts';

export interface FoundFile {
  readonly path: string;
  /** Its path inside the folder that was named, or its own name: the same from any directory. */
  readonly name: string;
  /** Why it is not sent. */
  readonly skipped?: string | undefined;
}

const ARCHIVE = /\.(gz|gzip|zst|zstd|zip)$/i;

/** Each file once, however often it is named. With `takesAll`, the extension does not matter. */
export function findFiles(paths: readonly string[], takesAll: boolean): FoundFile[] {
  const found = new Map<string, FoundFile>();
  const add = (file: FoundFile): void => {
    const identity = identityOf(file.path);
    if (!found.has(identity) || found.get(identity)?.skipped) found.set(identity, file);
  };
  const walk = (folder: string, above: string): void => {
    const entries = readdirSync(folder, { withFileTypes: true });
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      if (entry.name.startsWith('.')) continue;
      const file = { path: join(folder, entry.name), name: above + entry.name };
      if (entry.isDirectory()) walk(file.path, `${file.name}/`);
      else add({ ...file, skipped: whySkipped(file.name, entry.isFile(), takesAll) });
    }
  };
  for (const path of paths) {
    if (statSync(path).isDirectory()) walk(path, '');
    else add({ path, name: basename(path) });
  }
  return [...found.values()];
}

function identityOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    // A broken link, or a pipe such as /dev/fd/63.
    return path;
  }
}

function whySkipped(name: string, isFile: boolean, takesAll: boolean): string | undefined {
  // A link can lead out of the folder, to what was never meant to be sent.
  if (!isFile) return 'It is a link or a special file. Name it to send it.';
  if (takesAll || formatOfFileName(name) || ARCHIVE.test(name)) return undefined;
  return 'Its extension names no format. Name it, or give --content-type, to send it.';
}
