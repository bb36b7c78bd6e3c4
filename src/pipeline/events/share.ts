import { MIB } from '../../base/units.ts';
import { linesOf } from '../../canonical/bytes.ts';
import { kindAt, valueFinder } from '../../canonical/walk.ts';
import { type Chunk, without } from '../../formats/chunk.ts';
import { MAX_ID_BYTES } from '../../lake/paths.ts';
import type { Stream } from '../../lake/stream.ts';
import { bytesOf, countOf, type Group, type Run, selection } from '../../stream/events/group.ts';
import { DUPLICATE, NEW } from '../../stream/events/index/id-index.ts';
import { inSegments } from '../../stream/events/packing.ts';
import type { Shards } from '../../stream/events/shards.ts';
import { type Rejection, type Rules, transform, type Validated, validate } from '../steps.ts';
import { comparedValues, type Identity, IdLines, textOfId } from './identity.ts';
import type { Rejects } from './rejects.ts';
import type { EventRules } from './rules.ts';
import type { EventCounts } from './submission.ts';

/** With its id, it must fit a segment. */
const MAX_EVENT_BYTES = 3 * MIB;

const CONFLICT = {
  code: 'id_conflict',
  message: 'Another value has landed under this id, and it stays.',
} as const;
const CONFLICT_AT_POSITION = {
  code: 'id_conflict',
  message:
    "Another event has landed at this position under the request's id. Give each request an id of its own, or set the stream's events.id and replay.",
} as const;

export interface ShareRules extends Rules, Pick<EventRules, 'ignore' | 'compare' | 'required'> {
  readonly identity: Identity;
  readonly isByPosition: boolean;
  readonly origin: Pick<Run, 'received' | 'sender' | 'headers'>;
}

/** The events of a window that may land. `lines` are positions in the request. */
interface Accepted {
  readonly sent: Chunk;
  readonly lines: Uint32Array;
  readonly group: Group;
}

/** What one request brings to one stream. Nothing lands until all of the request has been read. */
export class Share {
  readonly #accepted: Accepted[] = [];
  heldBytes = 0;

  constructor(
    readonly stream: Stream,
    readonly rules: ShareRules,
    readonly shards: Pick<Shards, 'fingerprints' | 'append'>,
    readonly rejects: Rejects
  ) {}

  /** An event is known by what was sent, so a retry is one whatever the mapping or the secret is now. */
  async add(given: Chunk): Promise<void> {
    const { rules } = this;
    const { sent, ids } = this.#identified(given);
    const passed = withoutLarge(await validate(await transform(sent, rules), rules.contract));
    this.rejects.add(passed.rejected, given);
    const { records, lines } = passed;
    if (lines.length === 0) return;
    const values = comparedValues(sent.records, rules);
    const fingerprints = await this.shards.fingerprints(this.stream, ids, values);
    let known: Pick<Group, 'ids' | 'fingerprints'> = { ids, fingerprints };
    if (lines.length < sent.lines.length) {
      const isKept = new Set(lines);
      const indexes = [...sent.lines].flatMap((line, index) => (isKept.has(line) ? index : []));
      known = selection({ ...known, records: sent.records, runs: [] }, indexes);
    }
    const group = {
      fingerprints: known.fingerprints,
      ids: this.#storedIds(known.ids, passed),
      records,
      runs: this.#runsOf(passed),
    };
    this.#accepted.push({ sent, lines, group });
    this.heldBytes += bytesOf(group) + (records === sent.records ? 0 : sent.records.length);
  }

  /** A dry run counts as new all that the pipeline accepts. */
  async land(dryRun: boolean): Promise<Omit<EventCounts, 'quarantined'>> {
    const verdicts = new Uint8Array(
      this.#accepted.reduce((sum, { lines }) => sum + lines.length, 0)
    );
    let at = 0;
    for (const group of dryRun ? [] : inSegments(this.#accepted.map((each) => each.group))) {
      verdicts.set(await this.shards.append(this.stream, group), at);
      at += countOf(group);
    }
    const counts = { created: 0, duplicate: 0 };
    at = 0;
    for (const { sent, lines } of this.#accepted) {
      const conflicts: Rejection[] = [];
      for (const line of lines) {
        const verdict = verdicts[at++];
        if (verdict === NEW) counts.created++;
        else if (verdict === DUPLICATE) counts.duplicate++;
        else
          conflicts.push({ line, ...(this.rules.isByPosition ? CONFLICT_AT_POSITION : CONFLICT) });
      }
      this.rejects.add(conflicts, sent);
    }
    return counts;
  }

  #identified(given: Chunk): { sent: Chunk; ids: Uint8Array } {
    const { idOf, missing } = this.rules.identity;
    const required = this.rules.required?.map((pointer) => ({
      pointer,
      find: valueFinder(pointer),
    }));
    const ids = new IdLines();
    const refused: number[] = [];
    const rejected = [...given.rejected];
    for (const [index, record] of linesOf(given.records).entries()) {
      const line = given.lines[index] as number;
      const lacking = required?.find(({ find }) => !isText(find(record)))?.pointer;
      if (lacking !== undefined) {
        refused.push(index);
        rejected.push({
          line,
          code: 'missing_attribute',
          message: `The event has no text at ${lacking}.`,
        });
        continue;
      }
      const id = idOf(record, line);
      // Two bytes may be its quotes.
      if (id !== undefined && id.length <= MAX_ID_BYTES + 2) {
        ids.add(id);
        continue;
      }
      refused.push(index);
      rejected.push(
        id === undefined
          ? { line, code: 'missing_id', message: missing }
          : { line, code: 'invalid_id', message: `An id has at most ${MAX_ID_BYTES} bytes.` }
      );
    }
    const { records, lines } = given;
    return { sent: without({ records, lines, rejected }, refused), ids: ids.bytes };
  }

  /** With sensitive fields, an id stays readable only where its stored record shows it anyway. */
  #storedIds(ids: Uint8Array, { records }: Chunk): Uint8Array {
    const { redactor, identity } = this.rules;
    if (redactor === undefined) return ids;
    const stored = new IdLines();
    const events = linesOf(records);
    for (const [index, id] of linesOf(ids).entries()) {
      // No event has position 0, so only an id that comes from the record can match.
      const shown = identity.idOf(events[index] as Uint8Array, 0);
      const text = textOfId(id);
      const isShown = shown !== undefined && textOfId(shown) === text;
      stored.add(isShown ? id : redactor.seal.fingerprint(text));
    }
    return stored.bytes;
  }

  /** An event that `observe` mode has let through has passed no version. */
  #runsOf({ lines, failures }: Validated): Run[] {
    const { origin, contract } = this.rules;
    if (failures.length === 0)
      return [{ ...origin, count: lines.length, contract: contract?.version }];
    const hasFailed = new Set(failures.map(({ line }) => line));
    const runs: { count: number; contract: string | undefined }[] = [];
    for (const line of lines) {
      const version = hasFailed.has(line) ? undefined : contract?.version;
      const last = runs.at(-1);
      if (last && last.contract === version) last.count++;
      else runs.push({ count: 1, contract: version });
    }
    return runs.map((run) => ({ ...origin, ...run }));
  }
}

const isText = (json: Uint8Array | undefined): boolean =>
  json !== undefined && kindAt(json) === 'string' && json.length > 2;

function withoutLarge(passed: Validated): Validated {
  if (passed.records.length <= MAX_EVENT_BYTES) return passed;
  const message = `An event has at most ${MAX_EVENT_BYTES / MIB} MiB. Send it to /ingest.`;
  const indexes = linesOf(passed.records).flatMap(({ length }, index) =>
    length > MAX_EVENT_BYTES ? index : []
  );
  const large = indexes.map(
    (index): Rejection => ({
      line: passed.lines[index] as number,
      code: 'record_too_large',
      message,
    })
  );
  return without({ ...passed, rejected: [...passed.rejected, ...large] }, indexes);
}
