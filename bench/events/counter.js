// Added to the gateway's entry. It counts what Cloudflare bills of Durable Objects, and answers
// GET /counts with that. Locally they all share one isolate, and so these variables.

const counts = { requests: 0, rowsWritten: 0, rowsRead: 0 };
const cursors = [];
const watched = new WeakSet();

function after(owner, name, note) {
  const plain = owner[name];
  owner[name] = function (...args) {
    const result = plain.apply(this, args);
    note(result);
    return result;
  };
}

function watch(storage) {
  if (watched.has(storage)) return;
  watched.add(storage);
  // A cursor's counts are final only once it has been read.
  after(storage.sql, 'exec', (cursor) => cursors.push(cursor));
  after(storage.kv, 'get', () => counts.rowsRead++);
  after(storage.kv, 'put', () => counts.rowsWritten++);
  after(storage.kv, 'delete', () => counts.rowsWritten++);
  after(storage, 'setAlarm', () => counts.rowsWritten++);
}

const { handler, ...classes } = worker;
for (const { prototype } of Object.values(classes)) {
  for (const name of Object.getOwnPropertyNames(prototype)) {
    if (name === 'constructor') continue;
    const plain = prototype[name];
    prototype[name] = function (...args) {
      counts.requests++;
      watch(this.ctx.storage);
      return plain.apply(this, args);
    };
  }
}

const { fetch: answer } = handler;
handler.fetch = (request, ...rest) => {
  if (!request.url.endsWith('/counts')) return answer(request, ...rest);
  for (const { rowsRead, rowsWritten } of cursors.splice(0)) {
    counts.rowsRead += rowsRead;
    counts.rowsWritten += rowsWritten;
  }
  return Response.json(counts);
};
