/** Hands a large buffer from one step to the next. As garbage, it would wait for a full collection. */
export class BufferPool {
  #kept: WeakRef<Uint8Array> | undefined;

  /** At least this large, and not cleared. */
  take(size: number): Uint8Array {
    const kept = this.#kept?.deref();
    this.#kept = undefined;
    return kept && kept.length >= size ? kept : new Uint8Array(size);
  }

  give(buffer: Uint8Array): void {
    this.#kept = new WeakRef(buffer);
  }
}
