// Every place that keeps what was sent, in the order in which a record can move through them.

import type { Page } from '../../../../lake/lake.ts';
import { resumeListing } from '../../../../lake/pages.ts';
import { DROP, originalsFolder } from '../../../../lake/paths.ts';
import { BATCHES, INDEX } from '../../../../sources/batches/log.ts';
import { uploadsOf } from '../../../../sources/uploads/paths.ts';
import { PREFIX } from '../../../../sources/webhooks/spool/entry.ts';
import { examineBatch, examineRejected } from './batches.ts';
import {
  examineEntry,
  examineOriginal,
  examinePage,
  examineSpooled,
  mayBeOfStream,
  spoolOf,
} from './bodies.ts';
import { examineDelivered, examineFile } from './files.ts';
import { examineInputs, examinePiece, examineState, pullFolders } from './pulls.ts';
import { type Examine, type Item, isLater, type Task } from './task.ts';

const ITEMS_A_STEP = 200;

export interface Place {
  list(cursor: string | undefined): Promise<Page<Item>>;
  head(path: string): Promise<Item | undefined>;
  readonly examine: Examine;
  /** Rules an item out by its listing alone. */
  readonly isRead?: (item: Item) => boolean;
  /** Its items can take several steps each. */
  readonly isLong?: boolean;
}

function folder(task: Task, prefix: string, examine: Examine, more?: Partial<Place>): Place {
  const { lake } = task.runtime;
  return {
    list: (cursor) => resumeListing(lake, prefix, { cursor, limit: ITEMS_A_STEP }),
    head: (path) => lake.head(path),
    examine,
    ...more,
  };
}

const isInTime = (task: Task, { metadata, modified }: Item): boolean =>
  !isLater(task, metadata.received ?? modified);

export function inSpool(task: Task): Place[] {
  const bucket = spoolOf(task);
  if (bucket === undefined) return [];
  const [source, type] = task.stream.split('/');
  const itemOf = ({ key, size, etag, uploaded, customMetadata = {} }: R2Object): Item => {
    return { path: key, size, etag, modified: uploaded, contentType: '', metadata: customMetadata };
  };
  const spool: Place = {
    async list(cursor): Promise<Page<Item>> {
      const options = { prefix: PREFIX, limit: ITEMS_A_STEP, include: ['customMetadata' as const] };
      const page = await bucket.list({ ...options, ...(cursor && { cursor }) });
      return { items: page.objects.map(itemOf), cursor: page.truncated ? page.cursor : undefined };
    },
    head: (key) => bucket.head(key).then((object) => (object ? itemOf(object) : undefined)),
    examine: examineSpooled,
    isRead: (item) =>
      item.metadata.source === source &&
      (item.metadata.type ?? type) === type &&
      isInTime(task, item),
  };
  return [spool];
}

/** A feed of mixed types, or a webhook of no known type, is kept under another of the source's streams. */
export const inQuarantine = (task: Task): Place[] => [
  folder(task, `quarantine/${task.stream.split('/')[0]}/`, examineEntry, {
    isRead: (item) => mayBeOfStream(task, item) && isInTime(task, item),
  }),
];

export function inLanding(task: Task): Place[] {
  const { stream } = task;
  const isRead = (item: Item): boolean => isInTime(task, item);
  if (task.only?.startsWith(`landing/${stream}/pages/`))
    return [folder(task, task.only, examinePage)];
  if (task.only) return [folder(task, task.only, examineFile, { isLong: true })];
  const { own, later } = pullFolders(task);
  return [
    folder(task, `${DROP}${stream}/`, examineDelivered, { isRead, isLong: true }),
    folder(task, uploadsOf(stream), examineDelivered, { isRead, isLong: true }),
    ...own.map((pull) => folder(task, `${pull}pieces/`, examinePiece, { isRead })),
    ...own.map((pull) => folder(task, `${pull}state.json`, examineState)),
    ...later.map((pull) => folder(task, `${pull}inputs/`, examineInputs)),
    folder(task, `landing/${stream}/pages/`, examinePage, { isRead }),
    folder(task, originalsFolder(stream), examineOriginal),
    folder(task, `landing/${stream}/files/`, examineFile, { isLong: true }),
  ];
}

export const inLog = (task: Task): Place[] => [
  folder(task, `${BATCHES}rejected/${task.stream}/`, examineRejected),
  folder(task, `${INDEX}${task.stream}/`, examineBatch),
];
