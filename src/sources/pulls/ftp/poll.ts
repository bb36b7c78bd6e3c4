import { LakegateError } from '../../../base/errors/error.ts';
import { BlocksLost } from '../../../lake/errors.ts';
import { readJson } from '../../../lake/json-blob.ts';
import type { ActiveRun, Polling, RemoteFile } from '../record.ts';
import { changeRecord, folderOf } from '../state.ts';
import { isLastTry } from '../steps/retry.ts';
import { note, Pause, progressed, type Step } from '../steps/step.ts';
import { listFiles } from './listing.ts';
import { withSession } from './session.ts';
import { transferSome } from './transfer.ts';

/** Each file's name, and the version of it that was fetched. */
interface Ledger {
  readonly taken: [name: string, version: string][];
  readonly settings: string;
}

const STABLE_SECONDS = 30;
const FILES_PER_RUN = 500;

const ledgerPath = ({ run }: Step): string => `${folderOf(run.pull)}files.json`;

/** One step of a run: a listing, or a stretch of one file. */
export async function poll(step: Step): Promise<void> {
  const { run } = step;
  const [file] = run.ftp?.files ?? [];
  if (run.ftp === undefined || run.ftp.isWatching) return choose(step, run.ftp?.files);
  if (file === undefined) run.phase = 'await';
  else await fetchFile(step, run.ftp, file);
}

async function choose(step: Step, watched: readonly RemoteFile[] | undefined): Promise<void> {
  const { runtime, pull, run } = step;
  const listed = await withSession(step, (session) => listFiles(session, pull));
  progressed(run);
  if (watched) {
    const versions = new Map(listed.map(({ name, version }) => [name, version]));
    const files = watched.filter(({ name, version }) => versions.get(name) === version);
    run.counts.skipped += watched.length - files.length;
    run.ftp = { files };
    return;
  }
  const taken = await takenOf(step, listed);
  const fresh = listed.filter(({ name, version }) => taken.get(name) !== version);
  const files = fresh
    .filter(({ size, marker }) => size > 0 && marker !== 'missing')
    .slice(0, FILES_PER_RUN);
  run.counts.skipped = fresh.length - files.length;
  if (run.dryRun) {
    for (const { name, size } of files) note(run, `${name}, ${size} bytes`);
    run.counts.files = files.length;
    run.phase = 'close';
    return;
  }
  run.ftp = { files, isWatching: files.some(({ marker }) => marker !== 'fresh') };
  const { stableSeconds = STABLE_SECONDS } = pull;
  if (run.ftp.isWatching) throw new Pause(+runtime.now() + stableSeconds * 1000);
}

/** Forgets files that are gone, so that the ledger stays as small as the folder. */
async function takenOf(step: Step, listed: readonly RemoteFile[]): Promise<Map<string, string>> {
  const { runtime, run } = step;
  const ledger = (await readJson<Ledger>(runtime.lake, ledgerPath(step)))?.value;
  const names = new Set(listed.map(({ name }) => name));
  const known = ledger?.settings === run.settings ? ledger.taken : [];
  const taken = known.filter(([name]) => names.has(name));
  if (ledger && !run.dryRun && taken.length < ledger.taken.length) {
    await changeRecord<Ledger>(runtime.lake, ledgerPath(step), (now) =>
      now.taken?.length === ledger.taken.length ? { taken, settings: run.settings } : undefined
    );
  }
  return new Map(taken);
}

async function fetchFile(step: Step, polling: Polling, file: RemoteFile): Promise<void> {
  const { runtime, run } = step;
  polling.transfer ??= { offset: 0, blocks: [] };
  try {
    const outcome = await transferSome(step, file, polling.transfer);
    if (outcome === 'unfinished') return;
    if (outcome === 'changed') leave(run, `${file.name} changed while it was fetched`);
    else {
      await changeRecord<Ledger>(runtime.lake, ledgerPath(step), ({ taken }) => ({
        taken: [...new Map(taken).set(file.name, file.version)],
        settings: run.settings,
      }));
      run.counts.files++;
      run.counts.bytes += file.size;
    }
  } catch (error) {
    if (error instanceof BlocksLost) leave(run, `${file.name} lost its blocks in the lake`);
    else if (error instanceof LakegateError && isOfFile(error) && isLastTry(run, error)) {
      // One bad file fails the run, but must not keep back those after it.
      run.error ??= { code: error.code, message: `${file.name}: ${error.message}` };
    } else throw error;
  }
  progressed(run);
  polling.files.shift();
  polling.transfer = undefined;
}

function leave(run: ActiveRun, reason: string): void {
  run.counts.skipped++;
  note(run, `${reason}, and is left for the next run.`);
}

function isOfFile({ code, details }: LakegateError): boolean {
  if (code === 'payload_too_large' || code === 'invalid_name') return true;
  return code.startsWith('pull_') && !details?.isOfSession;
}
