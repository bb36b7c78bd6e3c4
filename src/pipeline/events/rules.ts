/** What a protocol fixes, in place of the stream's settings. */
export interface EventRules {
  /**
   * As the setting. Several pointers give the id as a JSON array of their texts, and `request` gives
   * a request's only event that request's id.
   */
  readonly id?: string | readonly string[] | undefined;
  /** An event that has none then gets a random id, and is not rejected. */
  readonly isIdOptional?: boolean | undefined;
  /** Top-level members that a sender changes when it tries again. */
  readonly ignore?: readonly string[] | undefined;
  /** In place of `ignore`: the only top-level members in which a repeat may not differ. */
  readonly compare?: readonly string[] | undefined;
  /** Pointers at which an event must have a text. */
  readonly required?: readonly string[] | undefined;
  readonly typeFrom?: string | undefined;
  /** The only types that events may have. */
  readonly types?: readonly string[] | undefined;
}

/** What a quarantine entry of events notes for its replay. */
export interface KeptEvents {
  readonly rules?: EventRules | undefined;
  /** Whether the entry's id is the request's, and no stand-in. */
  readonly hasId: boolean;
  /** Whether it has only the rejected events, each on the line of its position in the request. */
  readonly isExcerpt: boolean;
  readonly firstPosition?: number | undefined;
  /** Whether its events may be for any stream of the source. */
  readonly isRouted: boolean;
  /** Set for a message that breaks its protocol. Read as plain events, it would land altered. */
  readonly isMalformed?: boolean | undefined;
  /** The patterns of the sender's key, unless it could write to all of the source. */
  readonly senderStreams?: readonly string[] | undefined;
}
