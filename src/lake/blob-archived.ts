import { type ErrorFacts, LakegateError } from '../base/errors/error.ts';

/** The one failure that belongs to a blob and lasts, so work on many blobs passes over that one. */
export class BlobArchived extends LakegateError {
  constructor(facts: ErrorFacts) {
    super(
      'lake_unavailable',
      'The lake answered 409 BlobArchived. Rehydrate the blob from the archive tier, then try again.',
      facts
    );
  }
}

export function ifArchived(thrown: unknown): 'archived' {
  if (thrown instanceof BlobArchived) return 'archived';
  throw thrown;
}
