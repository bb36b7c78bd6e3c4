import { once } from 'node:events';
import { createReadStream, createWriteStream } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { finished } from 'node:stream/promises';
import type { FoundEvent } from './split.ts';

/**
 * Gives all the events, but none until `check` has passed those that it reads. A pipe cannot be
 * read twice, so they wait in a file, which has no name and so goes with the process.
 */
export async function* heldUntil(
  check: (events: AsyncIterable<FoundEvent>) => Promise<void>,
  events: AsyncGenerator<FoundEvent>
): AsyncGenerator<FoundEvent> {
  const path = join(tmpdir(), `lakegate-${crypto.randomUUID()}`);
  const file = await open(path, 'wx+', 0o600);
  try {
    await rm(path);
    const copy = createWriteStream('', { fd: file.fd, autoClose: false });
    const written = finished(copy);
    // A full disk is reported below.
    written.catch(() => undefined);
    async function* copied(): AsyncGenerator<FoundEvent> {
      // Not `for await`, which would end `events` when the check has read enough.
      for (let step = await events.next(); !step.done; step = await events.next()) {
        const { line, json } = step.value;
        if (copy.errored) throw copy.errored;
        if (!copy.write(`${line} ${Buffer.from(json).toString('base64')}\n`))
          await once(copy, 'drain');
        yield step.value;
      }
    }
    try {
      await check(copied());
    } finally {
      copy.end();
      await written;
    }
    const input = createReadStream('', { fd: file.fd, start: 0, autoClose: false });
    for await (const text of createInterface({ input })) {
      const [line, json = ''] = text.split(' ');
      yield { line: Number(line), json: Buffer.from(json, 'base64') };
    }
  } finally {
    await file.close();
  }
  yield* events;
}
