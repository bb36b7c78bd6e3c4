export {
  type ClientOptions,
  LakegateClient,
  type Message,
  type Outcome,
  type SendOptions,
} from './apps/client/client.ts';
export type { Payload } from './apps/client/payload.ts';
export type { Receipt, RejectedRecord, Violation } from './apps/client/receipt.ts';
export { SendError } from './apps/client/send-error.ts';
export type { ErrorCode } from './base/errors/codes.ts';
export { LakegateError } from './base/errors/error.ts';
export { canonicalize, canonicalizeLines, canonicalizeRecord } from './canonical/index.ts';
