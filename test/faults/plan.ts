import { createHmac } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { avroFile, avroMessage, protobufMessage } from './schemas.ts';

/** No two records of a run have the same mark. */
export interface Marked {
  mark: string;
  text: string;
}

export interface PlannedEvent {
  sent: { event_id: string | null; mark: string };
  /** What lands if it wins its id. None for one that must be rejected. */
  record?: Marked;
  /** One for each receipt that covered it. */
  verdicts: ('accepted' | 'rejected')[];
}

export interface Submission {
  way: Way;
  stream: Stream;
  id: string;
  body: Buffer;
  /** What lands if it is accepted. None for a body that must be refused. */
  records: Marked[];
  /** What quarantine holds although it is accepted. */
  setAside: string[];
  /** For `/events`, where each has a verdict of its own. They stand for the body and the records. */
  events?: PlannedEvent[];
  /** A spooled webhook is judged later, so it may still lose its id to a rival. */
  outcome?: 'accepted' | 'refused' | 'spooled';
  /** As the receipt gave them. */
  receipt?: { path?: string; digest?: string };
}

export const SINKS_OF = {
  'shop/orders': ['bus'],
  'github/push': ['hook'],
  'kafka/events': ['bus', 'cosmos'],
  'crm/people': ['bus', 'table'],
  'billing/invoices': ['queue', 'cosmos'],
  'web/clicks': ['bus', 'cosmos'],
  'vendor/rows': ['bus', 'hook', 'queue', 'table', 'cosmos'],
};
type Stream = keyof typeof SINKS_OF;

/** Each way in: its stream, its share of 1,000 submissions, and the records in one. */
const WAYS = {
  json: ['shop/orders', 370, 1],
  yaml: ['shop/orders', 60, 1],
  gzip: ['shop/orders', 60, 1],
  ndjson: ['shop/orders', 50, 4],
  csv: ['shop/orders', 20, 3],
  webhook: ['github/push', 190, 1],
  avro: ['kafka/events', 25, 1],
  protobuf: ['kafka/events', 25, 1],
  'avro file': ['kafka/events', 5, 3],
  sensitive: ['crm/people', 60, 1],
  events: ['web/clicks', 80, 8],
  'sensitive events': ['crm/people', 20, 4],
  registered: ['billing/invoices', 20, 1],
  replay: ['billing/invoices', 10, 1],
  file: ['vendor/rows', 1, 12],
  'sensitive file': ['crm/people', 1, 12],
  upload: ['vendor/rows', 1, 12],
  drop: ['vendor/rows', 1, 12],
  ftp: ['vendor/rows', 1, 12],
  pull: ['vendor/rows', 0, 40],
} as const;
export type Way = keyof typeof WAYS;

export const PII_SECRET = 'the-secret-that-hashes-and-seals-0123456789';
/** In each sensitive value. */
export const CANARY = 'private-value';

/** Gives numbers from 0 to 999, the same ones for the same seed. */
export function diceOf(seed: number) {
  const rolls = fc.sample(fc.noBias(fc.nat(999)), { seed, numRuns: 20_011 });
  let count = 0;
  return () => rolls[count++ % rolls.length];
}

const csv = (rows: object[]) =>
  [Object.keys(rows[0]), ...rows.map(Object.values)].map((cells) => `${cells.join()}\n`).join('');

type Content = { body: string | Buffer } & Partial<Pick<Submission, 'records' | 'setAside'>>;

function withSensitiveFields<Record extends Marked>(records: Record[]) {
  const sent = records.map((one) => ({ ...one, card: CANARY, email: `${CANARY}@${one.mark}` }));
  const kept = sent.map(({ card, email, ...rest }) => ({
    ...rest,
    email: createHmac('sha256', PII_SECRET).update(email).digest('hex'),
  }));
  return { sent, kept };
}

function sensitiveContent(way: Way, records: Marked[], isBad: boolean): Content {
  const { sent, kept } = withSensitiveFields(records);
  if (way === 'sensitive file') return { records: kept, body: csv(sent) };
  if (isBad) return { records: [], body: JSON.stringify({ ...sent[0], text: 1 }) };
  return { records: kept, body: JSON.stringify(sent[0]) };
}

/** The first and the last have one id, and the second has none or breaks the contract. */
function eventsOf(way: Way, id: string, records: Marked[]): PlannedEvent[] {
  const plain = records.map((one, n) => ({
    event_id: `${id}-${n % (records.length - 1)}`,
    ...one,
  }));
  const isSensitive = way === 'sensitive events';
  const { sent, kept } = isSensitive ? withSensitiveFields(plain) : { sent: plain, kept: plain };
  const bad = { ...sent[1], ...(isSensitive ? { text: 1 } : { event_id: null }) };
  const events: PlannedEvent[] = sent.map((one, n) => ({
    sent: one,
    record: kept[n],
    verdicts: [],
  }));
  return events.with(1, { sent: bad, verdicts: [] });
}

function contentOf(way: Way, records: Marked[], roll: number): Content {
  const [{ mark, text }] = records;
  const json = JSON.stringify({ text, mark });
  const isBad = roll % 10 === 0;
  switch (way) {
    case 'json':
    case 'webhook':
      return isBad ? { records: [], body: json.slice(0, -1) } : { body: json };
    case 'registered':
      return isBad ? { records: [], body: JSON.stringify({ mark, text: 1 }) } : { body: json };
    case 'replay':
      return { body: json, setAside: [json] };
    case 'sensitive':
    case 'sensitive file':
      return sensitiveContent(way, records, isBad);
    case 'yaml':
      return { body: `text: ${text}\nmark:   ${mark}\n` };
    case 'gzip':
      return { body: gzipSync(json) };
    case 'avro':
      return { body: avroMessage(records[0]) };
    case 'protobuf':
      return { body: protobufMessage(records[0]) };
    case 'avro file':
      return { body: avroFile(records) };
    case 'ndjson': {
      const setAside = roll % 2 ? [`{"mark":"${mark}-bad",}`] : [];
      const lines = records.map((record) => JSON.stringify(record));
      return { setAside, body: lines.toSpliced(2, 0, ...setAside).join('\n') };
    }
    default:
      return { body: csv(records) };
  }
}

function submissionOf(way: Way, id: string, label: string, roll: number): Submission {
  const [stream, , length] = WAYS[way];
  const records = Array.from({ length }, (_, n) => ({
    mark: `${label}-${n}`,
    text: `é${'ab'.repeat(roll % 200)}𝄞${n}`,
  }));
  if (way === 'events' || way === 'sensitive events') {
    const events = eventsOf(way, id, records);
    return { way, stream, id, events, records: [], setAside: [], body: Buffer.of() };
  }
  const { body, ...content } = contentOf(way, records, roll);
  return { way, stream, id, records, setAside: [], ...content, body: Buffer.from(body) };
}

const WHEEL = Object.entries(WAYS).flatMap(([way, [, share]]) =>
  Array<Way>(share).fill(way as Way)
);
const EACH_WAY = [...new Set(WHEEL)];
/** These have no id to contest, or land without a verdict of their own. */
const UNRIVALLED: Way[] = ['replay', 'file', 'sensitive file', 'upload', 'drop', 'ftp'];

/**
 * Among the first hundred, the ways take turns, so a short run has them all. About one push in eight
 * is followed by a rival, which has its id and another value. So is every other one of events.
 */
export function planOf(seed: number, count: number) {
  const roll = diceOf(seed);
  const plan: Submission[] = [];
  for (let n = 0; plan.length < count; n++) {
    const way = n < 100 && n % 3 === 0 ? EACH_WAY[(n / 3) % EACH_WAY.length] : WHEEL[roll()];
    const id = `s${String(n).padStart(6, '0')}`;
    plan.push(submissionOf(way, id, id, roll()));
    if (n % (way === 'events' ? 2 : 8) === 0 && !UNRIVALLED.includes(way))
      plan.push(submissionOf(way, id, `rival${n}`, 1 + 10 * roll()));
  }
  return plan.slice(0, count);
}

export const pullOf = () => submissionOf('pull', 'pull', 'pull', 1);
