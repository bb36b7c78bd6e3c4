/** An item of `GET /objects`. */
export interface StoredObject {
  readonly path: string;
  readonly size: number;
  readonly modified: string;
  readonly id?: string;
  readonly digest?: string;
  readonly received?: string;
  readonly key?: string;
  readonly contract?: string;
  readonly violates?: string;
}

/** The path inside its stream's folder. */
export const nameOfPath = (path: string): string => path.split('/').slice(3).join('/') || path;
