export type KeyValues = Pick<SyncKvStorage, 'get' | 'put' | 'delete' | 'list'>;

/** What a Durable Object needs to keep its state in SQLite and wake itself. */
export interface AlarmStorage
  extends Pick<DurableObjectStorage, 'getAlarm' | 'setAlarm' | 'deleteAlarm' | 'deleteAll'> {
  readonly kv: KeyValues;
}

/** An alarm that is this late has been lost. */
const OVERDUE_MS = 5000;

/** Sets the alarm unless one comes by then. An object has only one, and each change costs a row. */
export async function wakeBy(storage: AlarmStorage, time: number): Promise<void> {
  const set = await storage.getAlarm();
  const now = Date.now();
  const wanted = Math.max(time, now);
  if (set === null || set > wanted) await storage.setAlarm(wanted);
  else if (set < now - OVERDUE_MS) await storage.setAlarm(now);
}
