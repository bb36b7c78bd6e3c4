/** What a Durable Object needs to keep a little state and wake itself. */
export type AlarmStorage = Pick<DurableObjectStorage, 'getAlarm' | 'setAlarm' | 'deleteAll'> & {
  readonly kv: Pick<SyncKvStorage, 'get' | 'put'>;
};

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
