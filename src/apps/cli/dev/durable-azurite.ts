// Azurite's blob service, made to keep what it has acknowledged. By itself it writes a blob's bytes
// before it answers, but its index (LokiJS) only every five seconds and at a clean exit. Here each
// change of the index goes to a log first, which the next start applies. On a full disk a
// write fails or waits, and is never acknowledged.

import { closeSync, existsSync, openSync, readFileSync, rmSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { isFullDisk } from '../full-disk.ts';
import { scriptIn } from './child.ts';
import { markInUse } from './folder-lock.ts';

const FULL_DISK_WAIT_MS = 250;
const PARENT = process.ppid;

interface Row {
  readonly $loki: number;
}

interface Collection {
  readonly name: string;
  data: Row[];
  maxId: number;
  idIndex: number[] | null;
  readonly uniqueNames: readonly string[];
  ensureAllIndexes(force: true): void;
  ensureUniqueIndex(field: string): void;
  on(event: string, listener: (rows: Row | Row[]) => void): void;
}

type Callback = (error?: unknown) => void;

interface Database {
  readonly filename: string;
  readonly collections: readonly Collection[];
  addCollection(...settings: unknown[]): Collection;
  loadDatabase(options: unknown, done: Callback): void;
  saveDatabase(done: Callback): void;
}

interface IndexFiles {
  saveDatabase(file: string, text: string, done: Callback): void;
}

interface ExtentStore {
  appendExtent(...input: unknown[]): Promise<unknown>;
}

/** Without a row, it is a removal. Applying a change twice does no harm. */
type Change = [collection: string, id: number, row?: Row];

const logOf = (database: Database): string => `${database.filename}.log`;

/**
 * On a full disk, this holds up all of Azurite until there is room. The change is in its memory
 * already, so if it answered anything meanwhile, a retry would be told that the blob is stored.
 */
function appendWhenThereIsRoom(file: string, text: string): void {
  const bytes = Buffer.from(text);
  let descriptor: number | undefined;
  for (let written = 0; written < bytes.length; ) {
    try {
      descriptor ??= openSync(file, 'a');
      written += writeSync(descriptor, bytes, written);
    } catch (error) {
      console.error(String(error));
      if (!isFullDisk(error) || process.ppid !== PARENT) process.exit(1);
      // No handler runs while this waits. Without one, the signal ends the process.
      process.removeAllListeners('SIGTERM');
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, FULL_DISK_WAIT_MS);
    }
  }
  closeSync(descriptor as number);
}

function logChanges(database: Database, collection: Collection): void {
  let changes: Change[] = [];
  // One line for all of a step, since Azurite overwrites a blob by removing and inserting it.
  const flush = (): void => {
    appendWhenThereIsRoom(logOf(database), `${JSON.stringify(changes)}\n`);
    changes = [];
  };
  for (const event of ['insert', 'update', 'delete']) {
    collection.on(event, (rows) => {
      if (changes.length === 0) queueMicrotask(flush);
      for (const row of [rows].flat()) {
        const { name } = collection;
        changes.push(event === 'delete' ? [name, row.$loki] : [name, row.$loki, row]);
      }
    });
  }
}

function applyLog(database: Database): void {
  // A line that was cut short was never acknowledged.
  const lines = readFileSync(logOf(database), 'utf8').split('\n').slice(0, -1);
  const changes = lines.flatMap((line): Change[] => JSON.parse(line));
  for (const collection of database.collections) {
    const rows = new Map(collection.data.map((row) => [row.$loki, row]));
    for (const [name, id, row] of changes) {
      if (name !== collection.name) continue;
      if (row) rows.set(id, row);
      else rows.delete(id);
      collection.maxId = Math.max(collection.maxId, id);
    }
    collection.data = [...rows.values()].sort((a, b) => a.$loki - b.$loki);
    collection.idIndex = null;
    collection.ensureAllIndexes(true);
    for (const field of collection.uniqueNames) collection.ensureUniqueIndex(field);
  }
}

const service = scriptIn('azurite', 'dist/src/blob/main.js');
const load = createRequire(service);
const loki: Database = load('lokijs').prototype;
const { addCollection, loadDatabase } = loki;

loki.addCollection = function (...settings) {
  const collection = addCollection.apply(this, settings);
  logChanges(this, collection);
  return collection;
};

loki.loadDatabase = function (options, done) {
  loadDatabase.call(this, options, (error) => {
    if (error || !existsSync(logOf(this))) return done(error);
    applyLog(this);
    this.saveDatabase((failure) => {
      if (!failure) rmSync(logOf(this));
      done(failure);
    });
  });
};

// Azurite tells nobody why a write failed, and leaves half an index to take up the last room.
const files: IndexFiles = load('lokijs').LokiFsAdapter.prototype;
const { saveDatabase } = files;
files.saveDatabase = function (file, text, done) {
  saveDatabase.call(this, file, text, (error) => {
    if (error) {
      console.error(String(error));
      rmSync(`${file}~`, { force: true });
    }
    done(error);
  });
};

const extents: ExtentStore = load('../common/persistence/FSExtentStore.js').default.prototype;
const { appendExtent } = extents;
extents.appendExtent = function (...input) {
  return appendExtent.apply(this, input).catch((error) => {
    if (isFullDisk(error)) console.error(String(error));
    throw error;
  });
};

const lake = process.argv[process.argv.indexOf('--location') + 1] as string;
markInUse(dirname(lake)).then(() => load(service));
