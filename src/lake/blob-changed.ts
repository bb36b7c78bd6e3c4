import { LakegateError } from '../base/errors/error.ts';

/** A read asked for one version of a blob, which has since been replaced or removed. */
export class BlobChanged extends LakegateError {
  constructor() {
    super('lake_unavailable', 'The file was replaced or removed while it was read.');
  }
}
