/** Names are lower-case identifiers. Values are any text; together they must fit in 8 KB. */
export type Metadata = Readonly<Record<string, string>>;

export interface BlobInfo {
  readonly path: string;
  readonly size: number;
  readonly etag: string;
  readonly modified: Date;
  readonly contentType: string;
  readonly metadata: Metadata;
}

export type BlobVersion = Pick<BlobInfo, 'path' | 'etag'>;

/** Only a hierarchical namespace has these. They outlive their files. */
export interface Directory extends Pick<BlobInfo, 'path' | 'etag' | 'modified'> {
  /** Each is empty when the lake does not tell it. */
  readonly owner: string;
  readonly group: string;
  /** As in `user::rwx,group::r-x,other::---,user:ID:r-x`. */
  readonly acl: string;
}

/** Bytes that are made as they are sent, and made again for each attempt. */
export interface StreamedBody {
  readonly length: number;
  /** In base64. */
  readonly md5: string;
  pieces(): Iterable<Uint8Array>;
}

export type Body = Uint8Array | StreamedBody;

export interface WriteOptions {
  readonly contentType: string;
  readonly metadata?: Metadata;
}

export type Creation =
  { readonly created: true } | { readonly created: false; readonly existing: BlobInfo };

export interface ReadOptions {
  readonly offset?: number;
  /** Fewer bytes come, or none, where the blob ends sooner. */
  readonly length?: number;
  /** An ETag. The read throws `BlobChanged` when that version has been replaced or removed. */
  readonly ifMatch?: string | undefined;
}

export interface ListOptions {
  readonly cursor?: string | undefined;
  readonly limit?: number | undefined;
}

/** A page can be short, even empty, and still have a cursor. */
export interface Page<Item> {
  readonly items: readonly Item[];
  readonly cursor: string | undefined;
}

/** A feature of the account that keeps what is overwritten or deleted. */
export type Recovery = 'soft delete' | 'versioning';

/** One container. Every call retries by itself and fails with `lake_unavailable` or `lake_denied`. */
export interface Lake {
  /** Writes unless the path is taken. Of any number of racing callers, exactly one has created. */
  create(path: string, body: Body, options: WriteOptions): Promise<Creation>;
  /** Overwrites the version with this ETag. False when the blob has changed or gone since. */
  replace(path: string, body: Uint8Array, options: WriteOptions, etag: string): Promise<boolean>;
  /** Uploads one piece of a large blob and gives its id. Nothing shows until it is committed. */
  stageBlock(path: string, body: Uint8Array): Promise<string>;
  /** As `create`, from at most 50,000 staged blocks in this order. Or throws `BlocksLost`. */
  commitBlocks(path: string, blocks: readonly string[], options: WriteOptions): Promise<Creation>;
  /** As `replace`, from staged blocks. False also when those are gone. */
  replaceBlocks(
    path: string,
    blocks: readonly string[],
    options: WriteOptions,
    etag: string
  ): Promise<boolean>;
  head(path: string): Promise<BlobInfo | undefined>;
  /** The bytes as stored. Outside workerd, it fails on a blob that has a Content-Encoding. */
  read(path: string, range?: ReadOptions): Promise<(BlobInfo & { bytes: Uint8Array }) | undefined>;
  /**
   * Fills `target` from this offset, or throws `BlobChanged`. With a fresh buffer for each range, a
   * long read leaves garbage faster than workerd collects it.
   */
  readInto(version: BlobVersion, offset: number, target: Uint8Array): Promise<void>;
  /** For blobs too large to hold. A stream that breaks off errors; it is not retried. */
  open(
    path: string,
    options?: Pick<ReadOptions, 'ifMatch'>
  ): Promise<(BlobInfo & { body: ReadableStream<Uint8Array> }) | undefined>;
  /** Files under a prefix, at any depth. */
  list(prefix: string, options?: ListOptions): Promise<Page<BlobInfo>>;
  /** Folders directly under a prefix that ends in `/`. On ADLS, a folder may be empty. */
  folders(prefix: string, options?: ListOptions): Promise<Page<string>>;
  /** Succeeds also when there is nothing to remove. */
  remove(path: string): Promise<void>;
  /** Removes a blob that others write too, unless they have replaced this version. */
  removeVersion(version: BlobVersion): Promise<void>;
  /** Writes and deletes an empty blob at this path, to see what the account keeps of it. */
  probeRecovery(path: string): Promise<Recovery[]>;
}

/** How long a staged block can be counted on. Azure discards one after seven days. */
export const BLOCK_LIFE_MS = 6 * 24 * 3600_000;
