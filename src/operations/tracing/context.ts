export interface Parent {
  readonly traceId: string;
  readonly spanId: string;
  readonly isSampled: boolean;
}

// W3C Trace Context, section 3.2: neither id is all zeros, and only a later version may go on.
const TRACEPARENT =
  /^(?!ff|00.{54})[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(?:-|$)/;

/** A header that is not valid counts as absent. */
export function parentOf(traceparent: string | null): Parent | undefined {
  const match = traceparent === null ? null : TRACEPARENT.exec(traceparent);
  if (match === null) return undefined;
  const [, traceId = '', spanId = '', flags = ''] = match;
  return { traceId, spanId, isSampled: Number.parseInt(flags, 16) % 2 === 1 };
}
