import { LakegateError } from '../../../base/errors/error.ts';

export function refuseSchema(reason: string): never {
  throw new LakegateError('invalid_schema', reason);
}
