export {
  type ClientOptions,
  LakegateClient,
  type Message,
  type Outcome,
  type SendEventsOptions,
  type SendOptions,
} from './apps/client/client.ts';
export type { EventsRequest, RejectedEvent } from './apps/client/events/batch.ts';
export type { EventPayload } from './apps/client/events/line.ts';
export type { EventCounts, EventSender, EventSenderOptions } from './apps/client/events/sender.ts';
export type { Payload } from './apps/client/payload.ts';
export type { EventsReceipt, Receipt, RejectedRecord, Violation } from './apps/client/receipt.ts';
export { SendError } from './apps/client/send-error.ts';
export type { ErrorCode } from './base/errors/codes.ts';
export { LakegateError } from './base/errors/error.ts';
export { canonicalize, canonicalizeLines, canonicalizeRecord } from './canonical/index.ts';
