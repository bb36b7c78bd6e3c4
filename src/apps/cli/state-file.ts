import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { sha256 } from '../../lake/digest.ts';

/** What a command remembers for its next run on this machine. */
export class StateFile<State extends { readonly format: 1 }> {
  readonly #path: string;

  /** `identity` is what must be the same for a run to go on with an earlier one. */
  constructor(folder: string, identity: readonly string[]) {
    const home = process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state');
    this.#path = join(home, 'lakegate', folder, `${sha256(identity.join('\n'))}.json`);
  }

  read(): State | undefined {
    try {
      const state = JSON.parse(readFileSync(this.#path, 'utf8'));
      return state.format === 1 ? state : undefined;
    } catch {
      return undefined;
    }
  }

  /** False where the home is read-only, as in many containers. */
  write(state: State): boolean {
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
