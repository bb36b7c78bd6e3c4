/** A Durable Object's key-value storage and alarm, for faults that workerd cannot be made to have. */
export function alarmStorage() {
  const values = new Map<string, unknown>();
  const storage = {
    values,
    alarm: null as number | null,
    kv: {
      get: (key: string) => structuredClone(values.get(key)),
      put: (key: string, value: unknown) => void values.set(key, structuredClone(value)),
      delete: (key: string) => values.delete(key),
      list: ({ prefix = '', start = '', end = '\uffff', limit = Infinity }) =>
        [...values]
          .filter(([key]) => key.startsWith(prefix) && key >= start && key < end)
          .sort(([a], [b]) => (a < b ? -1 : 1))
          .slice(0, limit),
    },
    getAlarm: async () => storage.alarm,
    async setAlarm(time: number) {
      storage.alarm = time;
    },
    async deleteAlarm() {
      storage.alarm = null;
    },
    async deleteAll() {
      values.clear();
      storage.alarm = null;
    },
  };
  return storage;
}
