import { type Attempt, withRetries } from './attempt.ts';
import type { Credential } from './credential.ts';
import { BlocksLost, StorageFailure } from './errors.ts';
import type {
  BlobInfo,
  BlobVersion,
  Body,
  Creation,
  Directory,
  Lake,
  ListOptions,
  Page,
  ReadOptions,
  Recovery,
  WriteOptions,
} from './lake.ts';
import { listDirectories, listFiles, listFolders } from './listing.ts';
import { isFolder } from './metadata.ts';
import { pathConflict } from './paths.ts';
import { getBlob, readBlob, readVersion } from './reads.ts';
import {
  type ConditionalWrite,
  deleteBlob,
  probeRecovery,
  putBlob,
  putBlock,
  putBlockList,
} from './writes.ts';

/** Azure refuses a block of no bytes, so one is never sent. */
const EMPTY_BLOCK = '';
const VANISHED = 'BlobVanished';

/** A container reached through the blob endpoint, which ADLS and Azurite both serve. */
export class AzureLake implements Lake {
  constructor(readonly credential: Credential) {}

  create(path: string, body: Body, options: WriteOptions): Promise<Creation> {
    const write = { path, options, token: crypto.randomUUID() };
    return withRetries(this.credential, async (attempt) =>
      (await putBlob(attempt, write, body)) ? { created: true } : whoCreated(attempt, write)
    );
  }

  replace(path: string, body: Uint8Array, options: WriteOptions, etag: string): Promise<boolean> {
    const write = { path, options, etag, token: crypto.randomUUID() };
    return withRetries(this.credential, async (attempt) => {
      if (await putBlob(attempt, write, body)) return true;
      return (await getBlob(attempt, 'HEAD', path))?.info.metadata.write === write.token;
    });
  }

  async stageBlock(path: string, body: Uint8Array): Promise<string> {
    if (body.length === 0) return EMPTY_BLOCK;
    // Blocks belong to the blob, not to a writer, and all of a blob's ids must be of one length.
    const id = btoa(crypto.randomUUID());
    await withRetries(this.credential, (attempt) => putBlock(attempt, path, id, body));
    return id;
  }

  commitBlocks(path: string, blocks: readonly string[], options: WriteOptions): Promise<Creation> {
    const write = { path, options, token: crypto.randomUUID() };
    const staged = blocks.filter((id) => id !== EMPTY_BLOCK);
    return withRetries<Creation>(this.credential, async (attempt) =>
      (await putBlockList(attempt, write, staged)) ? { created: true } : whoCreated(attempt, write)
    ).catch((error) => {
      throw error.cause?.storageCode === VANISHED ? new BlocksLost() : error;
    });
  }

  replaceBlocks(
    path: string,
    blocks: readonly string[],
    options: WriteOptions,
    etag: string
  ): Promise<boolean> {
    const write = { path, options, etag, token: crypto.randomUUID() };
    const staged = blocks.filter((id) => id !== EMPTY_BLOCK);
    return withRetries(this.credential, async (attempt) => {
      if (await putBlockList(attempt, write, staged)) return true;
      return (await getBlob(attempt, 'HEAD', path))?.info.metadata.write === write.token;
    });
  }

  head(path: string): Promise<BlobInfo | undefined> {
    return withRetries(this.credential, async (attempt) => {
      const blob = await getBlob(attempt, 'HEAD', path);
      return blob && !isFolder(blob.info) ? blob.info : undefined;
    });
  }

  read(path: string, range?: ReadOptions): ReturnType<Lake['read']> {
    return withRetries(this.credential, async (attempt) => {
      const blob = await readBlob(attempt, path, range);
      return blob && !isFolder(blob) ? blob : undefined;
    });
  }

  readInto(version: BlobVersion, offset: number, target: Uint8Array): Promise<void> {
    return withRetries(this.credential, (attempt) => readVersion(attempt, version, offset, target));
  }

  open(path: string, { ifMatch }: ReadOptions = {}): ReturnType<Lake['open']> {
    return withRetries(this.credential, async (attempt) => {
      const blob = await getBlob(attempt, 'GET', path, { ifMatch });
      if (blob === undefined || isFolder(blob.info)) return undefined;
      return { ...blob.info, body: blob.response.body as ReadableStream<Uint8Array> };
    });
  }

  list(prefix: string, options: ListOptions = {}): Promise<Page<BlobInfo>> {
    return withRetries(this.credential, (attempt) => listFiles(attempt, prefix, options));
  }

  folders(prefix: string, options: ListOptions = {}): Promise<Page<string>> {
    return withRetries(this.credential, (attempt) => listFolders(attempt, prefix, options));
  }

  /** The directories under a prefix, at any depth, with who may use them. */
  directories(prefix: string, options: ListOptions = {}): Promise<Page<Directory>> {
    return withRetries(this.credential, (attempt) => listDirectories(attempt, prefix, options));
  }

  /** ADLS does not move this time when files come and go. Undefined where there is no directory. */
  directoryModified(path: string): Promise<Date | undefined> {
    return withRetries(this.credential, async (attempt) => {
      const blob = await getBlob(attempt, 'HEAD', path);
      return blob && isFolder(blob.info) ? blob.info.modified : undefined;
    });
  }

  remove(path: string): Promise<void> {
    return withRetries(this.credential, (attempt) => deleteBlob(attempt, path));
  }

  removeVersion({ path, etag }: BlobVersion): Promise<void> {
    return withRetries(this.credential, (attempt) => deleteBlob(attempt, path, etag));
  }

  probeRecovery(path: string): Promise<Recovery[]> {
    return withRetries(this.credential, (attempt) => probeRecovery(attempt, path));
  }
}

/** A path that is taken may hold this very write, if the reply to an earlier attempt was lost. */
async function whoCreated(attempt: Attempt, { path, token }: ConditionalWrite): Promise<Creation> {
  const existing = (await getBlob(attempt, 'HEAD', path))?.info;
  // Taken a moment ago and gone now: the next attempt can have the path.
  if (existing === undefined) throw new StorageFailure(503, VANISHED);
  if (isFolder(existing)) throw pathConflict();
  return existing.metadata.write === token ? { created: true } : { created: false, existing };
}
