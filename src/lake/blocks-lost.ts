import { LakegateError } from '../base/errors/error.ts';

/** A commit named blocks that are gone: a week has passed, or the unfinished blob was deleted. */
export class BlocksLost extends LakegateError {
  constructor() {
    super('lake_unavailable', 'The lake has lost the blocks it took. It is safe to send again.');
  }
}
