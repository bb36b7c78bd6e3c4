import { Duplex } from 'node:stream';

/**
 * What basic-ftp uses of a `net.Socket`, over one of workerd's own. Its `node:net` will not do: it
 * drops the end of a download when the reader is slow, and cannot start TLS after a greeting.
 */
export class SocketStream extends Duplex {
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  #writer: WritableStreamDefaultWriter<Uint8Array> | undefined;
  #timeoutMs = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  bytesRead = 0;
  bytesWritten = 0;

  /** `startsTls` waits for the first read: a server expects it after the command for the data. */
  constructor(
    private socket: Socket,
    private readonly startsTls = false
  ) {
    super({ allowHalfOpen: false });
  }

  override _read(): void {
    if (this.startsTls && !this.#reader) this.socket = quiet(this.socket.startTls());
    this.#reader ??= this.socket.readable.getReader();
    this.#reader.read().then(
      ({ done, value }) => {
        this.bytesRead += value?.length ?? 0;
        this.setTimeout(this.#timeoutMs);
        this.push(done ? null : value);
      },
      (error) => this.destroy(error)
    );
  }

  override _write(chunk: Uint8Array, _encoding: string, done: (error?: Error) => void): void {
    this.#writer ??= this.socket.writable.getWriter();
    this.#writer.write(chunk).then(() => done(), done);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    clearTimeout(this.#timer);
    this.socket.close().catch(() => undefined);
    done(error);
  }

  setTimeout(ms: number): this {
    this.#timeoutMs = ms;
    clearTimeout(this.#timer);
    if (ms > 0 && !this.destroyed) this.#timer = setTimeout(() => this.emit('timeout'), ms);
    return this;
  }

  setKeepAlive(): this {
    return this;
  }
}

/** Reads and writes report a socket's faults, so its own promises need no handling. */
export function quiet(socket: Socket): Socket {
  for (const event of [socket.opened, socket.closed]) event.catch(() => undefined);
  return socket;
}
