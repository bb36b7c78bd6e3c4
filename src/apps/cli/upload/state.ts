import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { sha256 } from '../../../lake/digest.ts';

/** A SAS cannot read which blocks have arrived, so this remembers. It holds no URL and no key. */
export interface UploadState {
  readonly format: 1;
  readonly batch: string;
  /** Differs whenever the file has been written to. */
  readonly stamp: string;
  /** The numbers of the blocks that the lake has. */
  readonly staged: number[];
}

export class StateFile {
  readonly #path: string;

  /** `identity` is what must be the same for a run to go on with an earlier one. */
  constructor(identity: readonly string[]) {
    const home = process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state');
    this.#path = join(home, 'lakegate', 'uploads', `${sha256(identity.join('\n'))}.json`);
  }

  read(): UploadState | undefined {
    try {
      const state = JSON.parse(readFileSync(this.#path, 'utf8'));
      return state.format === 1 ? state : undefined;
    } catch {
      return undefined;
    }
  }

  /** False where the home is read-only, as in many containers. The upload itself needs no state. */
  write(state: UploadState): boolean {
    const draft = `${this.#path}.${process.pid}`;
    try {
      mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
      writeFileSync(draft, JSON.stringify(state), { mode: 0o600 });
      renameSync(draft, this.#path);
      return true;
    } catch {
      return false;
    }
  }

  remove(): void {
    if (this.read()) rmSync(this.#path, { force: true });
  }
}
