/** A SAS cannot read which blocks have arrived, so this remembers. It holds no URL and no key. */
export interface UploadState {
  readonly format: 1;
  readonly batch: string;
  /** Differs whenever the file has been written to. */
  readonly stamp: string;
  /** The numbers of the blocks that the lake has. */
  readonly staged: number[];
}
