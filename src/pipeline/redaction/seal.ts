import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from 'node:crypto';
import { LakegateError } from '../../base/errors/error.ts';
import type { BlobInfo, Metadata } from '../../lake/lake.ts';
import { refuseNewer } from '../../lake/stored-format.ts';

// Format 1: each 64 KiB is a nonce, its AES-256-GCM ciphertext and a tag that covers its place too.
// So a large file can be sealed, and read again, a part at a time.

const FORMAT = '1';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
export const FRAME_BYTES = 64 * 1024;
export const SEALED_FRAME_BYTES = NONCE_BYTES + FRAME_BYTES + TAG_BYTES;

export function unsealedSize(sealedSize: number): number {
  return sealedSize - Math.ceil(sealedSize / SEALED_FRAME_BYTES) * (NONCE_BYTES + TAG_BYTES);
}

export interface Secrets {
  /** Throws `not_configured` when the secret is not set. */
  secret(name: string): string;
  /** The Worker's bindings, where there are any. */
  readonly env?: object;
}

const knownSeals = new WeakMap<Secrets, Seal[]>();

/** One for every secret that is set, with those that the configuration no longer names. */
export function everySeal(secrets: Secrets): readonly Seal[] {
  const seals =
    knownSeals.get(secrets) ??
    Object.entries(secrets.env ?? {})
      .filter(([, value]) => typeof value === 'string' && value.trim() !== '')
      .map(([name]) => new Seal(secrets, name));
  knownSeals.set(secrets, seals);
  return seals;
}

export function sealWithKey(secrets: Secrets, keyId: string): Seal | undefined {
  return everySeal(secrets).find((seal) => seal.keyId === keyId);
}

/** Encrypts what must be kept as it was sent. */
export class Seal {
  /** Store this with the sealed bytes. It names the secret, so they outlive a change of settings. */
  readonly metadata: Metadata;
  /** The name of its secret. */
  readonly name: string;
  /** Tells its secret by the value, since a name can be given another. */
  readonly keyId: string;
  readonly #cipherKey: Uint8Array;
  readonly #nameKey: Uint8Array;
  readonly #metadataKey: Uint8Array;

  /** The seal that a blob with this metadata has, if any. */
  static on(secrets: Secrets, { sealed }: Metadata): Seal | undefined {
    if (sealed === undefined) return undefined;
    const [format, name = ''] = sealed.split(':');
    refuseNewer('A sealed blob', format);
    if (format === FORMAT) return new Seal(secrets, name);
    throw new LakegateError('cannot_unseal', 'The seal in its metadata is damaged.');
  }

  constructor(secrets: Secrets, name: string) {
    // HKDF takes the secret as its message, so no hash of a field can be one of these keys.
    const keys = new Uint8Array(
      hkdfSync('sha256', secrets.secret(name), '', 'lakegate seal 1', 96)
    );
    this.metadata = { sealed: `${FORMAT}:${name}` };
    this.name = name;
    this.#cipherKey = keys.subarray(0, 32);
    this.#nameKey = keys.subarray(32, 64);
    this.#metadataKey = keys.subarray(64);
    this.keyId = this.metadataFingerprint('key id').slice(0, 16);
  }

  /** For names. Against a plain SHA-256, a reader who knows the rest could try out the values. */
  fingerprint(content: Uint8Array | string): string {
    return createHmac('sha256', this.#nameKey).update(content).digest('hex');
  }

  /** Under a key of its own, since a writer can learn the `fingerprint` of any body it sends. */
  metadataFingerprint(content: string): string {
    return createHmac('sha256', this.#metadataKey).update(content).digest('hex');
  }

  /** A short text, for metadata. */
  closeText(text: string): string {
    return Buffer.from(this.close(Buffer.from(text))).toString('base64');
  }

  openText(sealed: string): string {
    return Buffer.from(this.open(Buffer.from(sealed, 'base64'))).toString();
  }

  /** `offset` is the place of a part in its file. Parts but the last are whole frames. */
  close(plain: Uint8Array, offset = 0): Uint8Array {
    const frames = Math.ceil(plain.length / FRAME_BYTES);
    const sealed = new Uint8Array(plain.length + frames * (NONCE_BYTES + TAG_BYTES));
    for (let frame = 0; frame < frames; frame++) {
      const nonce = randomBytes(NONCE_BYTES);
      const cipher = createCipheriv('aes-256-gcm', this.#cipherKey, nonce);
      cipher.setAAD(Buffer.from(String(offset + frame * FRAME_BYTES)));
      const text = cipher.update(plain.subarray(frame * FRAME_BYTES, (frame + 1) * FRAME_BYTES));
      const parts = [nonce, text, cipher.final(), cipher.getAuthTag()];
      sealed.set(Buffer.concat(parts), frame * SEALED_FRAME_BYTES);
    }
    return sealed;
  }

  /** Undoes `close` with the same offset. Overwrites `sealed`, so as not to hold both. */
  open(sealed: Uint8Array, offset = 0): Uint8Array {
    let length = 0;
    try {
      for (let at = 0; at < sealed.length; at += SEALED_FRAME_BYTES) {
        const frame = sealed.subarray(at, at + SEALED_FRAME_BYTES);
        const nonce = frame.subarray(0, NONCE_BYTES);
        const decipher = createDecipheriv('aes-256-gcm', this.#cipherKey, nonce);
        decipher.setAAD(Buffer.from(String(offset + length)));
        decipher.setAuthTag(frame.subarray(-TAG_BYTES));
        const text = decipher.update(frame.subarray(NONCE_BYTES, -TAG_BYTES));
        decipher.final();
        sealed.set(text, length);
        length += text.length;
      }
    } catch {
      const message = `The secret ${this.name} is not the one that sealed this, or the bytes have changed.`;
      throw new LakegateError('cannot_unseal', message);
    }
    return sealed.subarray(0, length);
  }
}

/** The bytes of a whole blob as they were sent, whether it is sealed or not. */
export function unsealed(
  secrets: Secrets,
  { bytes, metadata }: { readonly bytes: Uint8Array; readonly metadata: Metadata }
): Uint8Array {
  return Seal.on(secrets, metadata)?.open(bytes) ?? bytes;
}

/** A blob of any size as it was sent. A wrong secret fails here, before the first byte goes out. */
export async function unsealedStream(
  secrets: Secrets,
  { metadata, size, body }: BlobInfo & { readonly body: ReadableStream<Uint8Array> }
): Promise<ReadableStream<Uint8Array>> {
  const seal = Seal.on(secrets, metadata);
  if (seal === undefined) return body;
  const reader = body.getReader({ mode: 'byob' });
  let offset = 0;
  const nextFrame = async (): Promise<Uint8Array | undefined> => {
    const frame = new Uint8Array(SEALED_FRAME_BYTES);
    const { value } = await reader.readAtLeast(frame.length, frame);
    if (!value?.length) return undefined;
    offset += FRAME_BYTES;
    return seal.open(value, offset - FRAME_BYTES);
  };
  let frame = await nextFrame();
  return new ReadableStream({
    expectedLength: unsealedSize(size),
    async pull(controller): Promise<void> {
      if (frame === undefined) return controller.close();
      controller.enqueue(frame);
      frame = await nextFrame();
    },
    cancel: (reason) => reader.cancel(reason),
  });
}
