import type { Stream } from '../../lake/stream.ts';
import { isSegment } from '../../stream/events/paths.ts';
import { blobDigest, landingKey } from '../records/landing.ts';
import { isManifest } from '../retention/blobs.ts';
import { editName } from '../retention/erasure/edit-log.ts';
import { ownerOf, ownersIn } from '../retention/erasure/scope.ts';
import type { Inventory } from './gather.ts';
import { Rows } from './rows.ts';
import type { Item } from './shapes.ts';

export interface Finding {
  readonly kind: 'missing' | 'doubled' | 'corrupt' | 'unexpected' | 'undelivered';
  readonly where: 'raw' | 'journal' | 'query zone' | 'deliveries';
  readonly subject: string;
  readonly detail: string;
}

export interface Report {
  readonly stream: string;
  readonly checked: { blobs: number; rows: number; events: number };
  /** Rows in another engine's files of which a column was too large to compare. */
  readonly uncompared: number;
  /** Payloads in `raw/` that the journal lacked, and has now. */
  adopted: number;
  /** Blobs, and for deliveries events. None of these is a fault. */
  readonly notYetDue: { journal: number; compaction: number; deliveries: number };
  readonly deleted: { retention: number; erasure: number };
  readonly findings: Finding[];
}

type Entry = Item<'journal'>;
type Listed = Entry['blobs'][number];

export const compare = (stream: Stream, inventory: Inventory): Report =>
  new Comparison(stream, inventory).run();

class Comparison {
  readonly #report: Report;
  readonly #erasures = new Map<string, Item<'erasures'>[]>();
  /** By segment, the ordinals of the events that were erased. */
  readonly #gaps = new Map<string, Set<number>>();
  /** The batches whose rows the table has taken out. */
  readonly #replaced: Set<string>;
  readonly #journalled = new Set<string>();

  constructor(
    stream: Stream,
    readonly inventory: Inventory
  ) {
    const { start, raw, journal, erasures } = inventory;
    this.#report = {
      stream,
      checked: { blobs: raw.size, rows: 0, events: journal.length },
      notYetDue: { journal: 0, compaction: 0, deliveries: 0 },
      deleted: { retention: 0, erasure: 0 },
      uncompared: inventory.uncompared,
      adopted: 0,
      findings: [],
    };
    for (const erasure of erasures) {
      const { events = [] } = erasure;
      for (const owner of [...ownersIn(stream, erasure), ...events.map(({ path }) => path)]) {
        this.#erasures.set(owner, [...(this.#erasures.get(owner) ?? []), erasure]);
      }
      for (const { path, ordinal } of events) {
        this.#gaps.set(path, (this.#gaps.get(path) ?? new Set()).add(ordinal));
      }
    }
    const compacted = journal.filter(({ segment }) => segment <= start.compacted);
    this.#replaced = new Set(compacted.flatMap(({ supersedes = [] }) => supersedes));
  }

  run(): Report {
    const { raw, zone, journal, damagedFiles } = this.inventory;
    for (const entry of journal) this.#event(entry);
    for (const blob of raw.values()) this.#stored(blob);
    for (const { file, fault = '' } of damagedFiles)
      this.#find('corrupt', 'query zone', file, fault);
    for (const key of zone.keys()) {
      const [received, path = ''] = key.split(' ');
      if (this.#journalled.has(key) || this.#erasure({ path, received }) === 'running') continue;
      this.#find('unexpected', 'query zone', path, 'It has rows that the journal does not know.');
    }
    return this.#report;
  }

  #find(kind: Finding['kind'], where: Finding['where'], subject: string, detail: string): void {
    this.#report.findings.push({ kind, where, subject, detail });
  }

  /** `done` only if it was so before anything was read. */
  #erasure({ path, received = '' }: Listed): 'done' | 'running' | undefined {
    const { time } = this.inventory.start;
    const isDone = ({ finished }: Item<'erasures'>): boolean => !!finished && finished <= time;
    if (isSegment(path)) {
      // Each takes other events out of it.
      const naming = this.#erasures.get(path);
      return naming && (naming.every(isDone) ? 'done' : 'running');
    }
    const covering = this.#erasures.get(ownerOf(path))?.filter(({ upTo = '' }) => received <= upTo);
    if (!covering?.length) return undefined;
    return covering.some(isDone) ? 'done' : 'running';
  }

  #event(entry: Entry): void {
    const { subject, fault, pending, dead } = entry;
    if (fault) this.#find('missing', 'journal', subject, fault);
    for (const sink of dead) {
      this.#find('undelivered', 'deliveries', subject, `It is in a dead letter of ${sink}.`);
    }
    if (pending.length > 0) this.#report.notYetDue.deliveries++;
    for (const blob of entry.blobs) {
      if (this.#journalled.has(landingKey(blob))) {
        this.#find('doubled', 'journal', blob.path, 'The journal holds it twice.');
      } else {
        this.#journalled.add(landingKey(blob));
        this.#listed(entry, blob);
      }
    }
  }

  #listed(entry: Entry, listed: Listed): void {
    const { start, raw, zone } = this.inventory;
    const { path } = listed;
    const stored = raw.get(landingKey(listed));
    const erasure = this.#erasure(listed);
    const gaps = this.#gaps.get(path);
    const edited = this.#editOf(listed);
    if (erasure) this.#report.deleted.erasure += gaps?.size ?? 1;
    if (erasure === 'running') return;
    if (erasure && !gaps) {
      const left = stored ? 'raw' : zone.has(landingKey(listed)) && 'query zone';
      if (left) this.#find('unexpected', left, path, 'It was erased.');
      return;
    }
    this.#report.deleted.erasure += edited?.gaps.length ?? 0;
    if (edited && this.#isEditing) return;
    const digest = edited?.digest ?? listed.digest;
    if (stored === undefined && listed.isDeleted) this.#report.deleted.retention++;
    else if (stored === undefined && entry.segment <= start.journal) {
      this.#find('missing', 'raw', path, 'Neither retention nor an erasure deleted it.');
    } else if (stored && !stored.fault && gaps) {
      const more = (stored.rows ?? 0) + this.#gapsOf(listed).length - (listed.rows ?? 0);
      if (more > 0) this.#find('unexpected', 'raw', path, 'It holds an event that was erased.');
      if (more < 0) this.#find('missing', 'raw', path, `Events missing: ${-more}.`);
    } else if (stored && !stored.fault && digest && stored.digest !== digest) {
      const source = edited ? 'the log of erasures' : entry.batch ? 'its manifest' : 'the journal';
      this.#find('corrupt', 'raw', path, `Its digest is not the one in ${source}.`);
    }
    if (isManifest(listed)) return;
    this.#inZone(entry, listed, stored);
    if (stored?.absent && !entry.isSuperseded) this.#inSinks(entry, stored);
  }

  /** Whether an erasure may have changed records while they were read. */
  get #isEditing(): boolean {
    const { start, erasures } = this.inventory;
    return erasures.some(({ look, finished }) => look && (!finished || finished > start.time));
  }

  #editOf(listed: Listed): Item<'edits'> | undefined {
    const { edits } = this.inventory;
    return edits.size > 0 ? edits.get(editName(listed)) : undefined;
  }

  #gapsOf(listed: Listed): number[] {
    const { gaps = [] } = this.#editOf(listed) ?? {};
    return [...new Set([...(this.#gaps.get(listed.path) ?? []), ...gaps])];
  }

  #inSinks({ segment }: Entry, { path, received = '', absent = {} }: Item<'raw'>): void {
    const { start, erasures } = this.inventory;
    // An erased record may have replaced this one under its key, and taken the key with it.
    const tookKeys = ({ upTo = '', finished, sinkRecords }: Item<'erasures'>): boolean =>
      received <= upTo && (sinkRecords > 0 || !finished);
    if (start.isKeyed && erasures.some(tookKeys)) return;
    for (const [sink, fault] of Object.entries(absent)) {
      if (segment <= (start.delivered[sink] ?? 0)) this.#find('missing', 'deliveries', path, fault);
    }
  }

  #inZone(entry: Entry, listed: Listed, stored: Item<'raw'> | undefined): void {
    const { start, zone, expired, erasures } = this.inventory;
    const find = (kind: Finding['kind'], detail: string): void =>
      this.#find(kind, 'query zone', listed.path, detail);
    const rows = zone.get(landingKey(listed));
    const gone = expired.size > 0 ? expired.get(blobDigest(listed)) : undefined;
    if (entry.isSuperseded) {
      if (rows && this.#replaced.has(entry.batch ?? '')) find('unexpected', 'It is superseded.');
      return;
    }
    const gaps = this.#gapsOf(listed);
    const written = stored?.rows === undefined ? undefined : stored.rows + gaps.length;
    const {
      missing: absent,
      doubled,
      extra,
    } = (rows ?? new Rows()).with(gone).against(listed.rows ?? written);
    const left = gaps.filter((ordinal) => rows?.has(ordinal)).length;
    if (left > 0)
      find(
        'unexpected',
        `Rows of ${isSegment(listed.path) ? 'events' : 'records'} that were erased: ${left}.`
      );
    // Where retention has deleted an event's segment, an erasure learns its place only from the table.
    const isUntold =
      isSegment(listed.path) && !stored && erasures.some(({ finished }) => !finished);
    const missing = isUntold ? 0 : absent - (gaps.length - left);
    if (doubled > 0) find('doubled', `Rows too many: ${doubled}.`);
    if (extra > 0) find('unexpected', `Rows that the blob does not have: ${extra}.`);
    if (entry.segment > start.compacted) this.#report.notYetDue.compaction++;
    else if (missing > 0) find('missing', `Rows missing: ${missing}.`);
    else if (
      doubled + extra + left === 0 &&
      gone === undefined &&
      stored?.sum !== undefined &&
      stored.sum !== (rows?.sum ?? 0)
    ) {
      find('corrupt', 'Its rows differ from those in raw/.');
    }
  }

  #stored(blob: Item<'raw'>): void {
    const { path, fault, rows = 0, isOpen, isAdopted } = blob;
    this.#report.checked.rows += rows;
    if (isAdopted) this.#report.adopted++;
    if (fault) this.#find('corrupt', 'raw', path, fault);
    if (fault || this.#journalled.has(landingKey(blob)) || this.#erasure(blob) === 'running')
      return;
    if (isOpen) this.#report.notYetDue.journal++;
    else this.#find('missing', 'journal', path, 'It is in raw/, and no event names it.');
  }
}
