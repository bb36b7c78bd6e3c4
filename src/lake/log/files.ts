import { hasCode, LakegateError } from '../../base/errors/error.ts';
import { readJson } from '../json-blob.ts';
import type { Lake } from '../lake.ts';
import type { LogLocation } from './definition.ts';

/** The names and the format of one log's files. */
export class LogFiles {
  readonly recentPath: string;
  readonly snapshotPath: string;

  constructor(private readonly location: LogLocation) {
    this.recentPath = `${location.root}/recent.json`;
    this.snapshotPath = `${location.root}/snapshot.json`;
  }

  entryPath(sequence: number): string {
    return `${this.location.root}/log/${String(sequence).padStart(12, '0')}.json`;
  }

  unreadable(path: string, reason: string): LakegateError {
    const { codes, name } = this.location;
    return new LakegateError(codes.unreadable, `The ${name}'s file ${path} ${reason}.`);
  }

  unknownChange(sequence: number): LakegateError {
    return this.unreadable(this.entryPath(sequence), 'holds a change unknown to this release');
  }

  /** Refuses a format that it does not know: a skipped change may be a contract or a revocation. */
  async read<Value>(lake: Lake, path: string): Promise<Value | undefined> {
    try {
      return (await readJson<Value>(lake, path, this.location.newestFormat))?.value;
    } catch (error) {
      if (!hasCode(error, 'state_unreadable')) throw error;
      throw new LakegateError(this.location.codes.unreadable, error.message);
    }
  }
}
