/** A Durable Object's key-value storage and alarm, for faults that workerd cannot be made to have. */
export function alarmStorage() {
  const values = new Map<string, unknown>();
  const storage = {
    values,
    alarm: null as number | null,
    kv: {
      get: (key: string) => structuredClone(values.get(key)),
      put: (key: string, value: unknown) => void values.set(key, structuredClone(value)),
    },
    getAlarm: async () => storage.alarm,
    async setAlarm(time: number) {
      storage.alarm = time;
    },
    async deleteAll() {
      values.clear();
      storage.alarm = null;
    },
  };
  return storage;
}
