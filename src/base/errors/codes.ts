/** What a caller can do about an error. Each interface maps a kind to its own signal. */
export type ErrorKind =
  | 'malformed'
  | 'unauthenticated'
  | 'forbidden'
  | 'missing'
  | 'conflict'
  | 'too_large'
  | 'unsupported'
  | 'rejected'
  | 'throttled'
  | 'internal'
  | 'unavailable';

/** Each code's kind and title. A title is one plain sentence: docs/errors.md is made from them. */
type CodeTable = Record<string, readonly [kind: ErrorKind, title: string]>;

export const gatewayCodes = {
  invalid_request: ['malformed', 'A parameter or the request body is not what the route takes'],
  invalid_stream: ['malformed', 'The source or the type is not a valid name'],
  missing_id: ['malformed', 'The request has no id'],
  invalid_id: ['malformed', 'The id cannot be used'],
  invalid_path: ['malformed', 'No object can have this path'],
  empty_body: ['malformed', 'The body is empty'],
  incomplete_body: ['malformed', 'The body broke off before its end'],
  invalid_config: ['malformed', 'The configuration is wrong'],
  unauthorized: ['unauthenticated', 'The key is missing or not valid'],
  forbidden: ['forbidden', 'The key lacks the right or the stream'],
  not_found: ['missing', 'There is no such route or object'],
  payload_too_large: ['too_large', 'The payload is past the size limit'],
  id_conflict: ['rejected', 'The id is taken by another value'],
  too_many_streams: ['throttled', 'The key or source has opened too many new streams this hour'],
  table_changed: ['conflict', 'A table was changed in a way that Lakegate cannot go on from'],
  internal_error: ['internal', 'The gateway failed unexpectedly'],
  not_configured: ['unavailable', 'The gateway lacks a secret or a binding that it needs'],
  overloaded: ['unavailable', 'The gateway has no memory free for this payload right now'],
  lake_unavailable: ['unavailable', 'The lake failed or did not answer in time'],
  coordinator_unavailable: ['unavailable', 'A Durable Object failed or is overloaded'],
  lake_denied: ['unavailable', "The lake refused the gateway's credential"],
  state_unreadable: ['unavailable', "Stored state is a newer release's, or is damaged"],
} as const satisfies CodeTable;

export const jsonCodes = {
  invalid_json: ['malformed', 'The text is not JSON'],
  invalid_utf8: ['malformed', 'The text is not valid UTF-8'],
  lone_surrogate: ['malformed', 'A string holds half of a surrogate pair'],
  duplicate_key: ['malformed', 'An object repeats a key'],
  too_deep: ['malformed', 'The data is nested too deeply'],
  number_out_of_range: ['malformed', 'The exponent of a number is out of range'],
  too_many_rejected: ['malformed', 'Too many lines are bad for the rest to be taken'],
  input_too_large: ['too_large', 'The text is larger than the canonicalizer can hold'],
  output_too_large: ['too_large', 'The canonical form would be too large'],
} as const satisfies CodeTable;

export const csvCodes = {
  csv_invalid_header: ['malformed', 'The header of the CSV file is missing or cannot be used'],
  csv_ambiguous_layout: ['malformed', 'The CSV file does not show its delimiter or its header'],
  csv_several_tables: ['malformed', 'The CSV file holds more than one table'],
  csv_trailer_mismatch: [
    'malformed',
    'The trailer of the CSV file is missing, or counts other rows',
  ],
  csv_ragged_row: ['malformed', 'The row has more or fewer cells than the header'],
  csv_bad_quote: ['malformed', 'A quote in the row is not closed, or text follows it'],
  csv_ambiguous_quote: ['malformed', 'A quoted cell spans lines that look like rows'],
  csv_totals_row: ['rejected', 'The row holds the totals of other rows'],
  csv_trailer_row: ['rejected', 'The row is a trailer or a footer below the other rows'],
  csv_invalid_cell: ['rejected', 'The cell is not of the type that the contract gives its column'],
  csv_ambiguous_cell: ['rejected', 'The cell could be read as more than one number, date or time'],
  csv_row_too_long: ['too_large', 'A line of the CSV file is too long'],
  xlsx_error_cell: ['rejected', 'A cell of the row holds an error in place of a value'],
  xlsx_unknown_sheet: ['rejected', 'It is not clear which sheet of the workbook to read'],
  invalid_workbook: ['malformed', 'The workbook is damaged'],
  csv_too_large: ['too_large', 'The records of the CSV file are too large for one request'],
} as const satisfies CodeTable;

/** The closed list of errors. A released code keeps its name and its kind. */
export const errorCodes = {
  ...gatewayCodes,
  ...jsonCodes,
  ...csvCodes,

  // YAML
  invalid_yaml: ['malformed', 'The text is not YAML'],
  yaml_empty: ['malformed', 'The YAML holds no document'],
  yaml_duplicate_key: ['malformed', 'Two keys of a YAML mapping are the same key in JSON'],
  yaml_collection_key: ['malformed', 'A YAML key is a mapping or a sequence'],
  yaml_unsupported_number: ['malformed', 'A YAML number is infinite, not a number or out of range'],
  yaml_lone_surrogate: ['malformed', 'A YAML string holds half of a surrogate pair'],
  yaml_cycle: ['malformed', 'A YAML alias stands inside the node that it names'],
  yaml_invalid_merge: ['malformed', 'A YAML merge key is given something other than mappings'],
  yaml_ambiguous_scalar: ['malformed', 'YAML 1.1 and 1.2 read a value differently'],
  yaml_too_deep: ['malformed', 'The YAML is nested too deeply'],
  yaml_too_large: ['too_large', 'The YAML is too large, as sent or once it is expanded'],

  // Formats and compressions
  unsupported_media_type: ['unsupported', 'The content type is not one that the gateway reads'],
  unknown_format: ['unsupported', 'No format is declared, and the first bytes show none'],
  unsupported_charset: ['unsupported', 'The character set is unknown'],
  invalid_text: ['malformed', 'The bytes do not fit the character set'],
  unsupported_compression: ['unsupported', 'The compression or the archive cannot be read'],
  invalid_compression: ['malformed', 'The compressed data is damaged or cut short'],
  invalid_json5: ['malformed', 'The text is not JSON5'],
  non_finite_number: ['malformed', 'JSON cannot hold NaN or Infinity'],

  // Avro and Protobuf
  invalid_wire_format: ['malformed', "The body does not start as Confluent's wire format does"],
  invalid_avro: ['malformed', 'The bytes are not Avro of the schema that they name'],
  invalid_protobuf: ['malformed', 'The bytes are not Protobuf of the schema that they name'],
  unknown_schema: ['rejected', 'The registry has no schema with the id that the message names'],
  unknown_field: ['rejected', 'A Protobuf message has a field that its schema lacks'],
  unrepresentable_value: [
    'rejected',
    'A well-known Protobuf type holds a value that it does not allow',
  ],
  unsupported_codec: ['unsupported', 'The Avro or Parquet file has a codec that is not read'],

  // XML and Parquet
  invalid_xml: ['malformed', 'The text is not well-formed XML, or passes a limit on its structure'],
  xml_entity_refused: ['malformed', 'An XML entity is external, unknown or expands too far'],
  xml_records_not_found: ['unsupported', 'The setting xml.records is missing, or names no element'],
  xml_ambiguous_name: ['rejected', 'An XML element repeats and is no list, or has two namespaces'],
  invalid_parquet: ['malformed', 'The Parquet file is damaged or cut short'],
  unsupported_parquet: [
    'unsupported',
    'The Parquet file is encrypted, or has a type that is not read',
  ],

  // Contracts
  contract_violation: ['rejected', "The payload breaks its stream's contract"],
  invalid_schema: ['rejected', 'The schema cannot be used as a contract'],
  unknown_contract_version: ['malformed', "The stream's contract has no such version"],
  too_large_to_validate: ['too_large', 'A value is too long to check against a contract'],
  validation_too_costly: ['too_large', 'Checking the payload would take too much work'],
  contract_unavailable: ['unavailable', "The stream's contract cannot be loaded"],

  // The registry
  subject_not_found: ['missing', 'The registry has no such subject'],
  version_not_found: ['missing', 'The subject has no such version'],
  schema_not_found: ['missing', 'The registry has no such schema'],
  subject_soft_deleted: ['missing', 'The subject is already soft-deleted'],
  subject_not_soft_deleted: ['missing', 'A subject is soft-deleted before it is deleted for good'],
  version_soft_deleted: ['missing', 'The version is already soft-deleted'],
  version_not_soft_deleted: ['missing', 'A version is soft-deleted before it is deleted for good'],
  subject_config_not_found: ['missing', 'The subject has no compatibility settings of its own'],
  subject_mode_not_found: ['missing', 'The subject has no mode of its own'],
  incompatible_schema: ['conflict', "The schema breaks the subject's compatibility level"],
  invalid_subject: ['rejected', 'The name cannot be a subject'],
  invalid_version: ['rejected', 'A version is a positive number or "latest"'],
  invalid_compatibility: ['rejected', 'The compatibility settings are wrong or not supported'],
  invalid_mode: ['rejected', 'The registry has no such mode'],
  operation_not_permitted: ['rejected', "The subject's mode or history does not allow the change"],
  version_referenced: ['rejected', 'Another schema refers to the version'],
  registry_busy: ['unavailable', 'Too many changes to the registry are under way at once'],
  registry_unreadable: ['unavailable', "The registry's files are damaged or of a later release"],

  // Keys
  too_many_keys: ['conflict', 'The key store is full'],
  origin_not_allowed: ['forbidden', 'The key may not be used from this origin'],
  rate_limited: ['throttled', 'The key has sent more requests than its rate limit allows'],
  keys_busy: ['unavailable', 'Other changes to the keys kept coming first'],
  keys_unreadable: ['unavailable', "A file of the key store is damaged, or is a later release's"],
  gateway_unreachable: ['unavailable', 'The client could not reach the gateway'],
  gateway_timeout: ['unavailable', 'The client had no answer from the gateway in time'],
  unexpected_answer: ['unavailable', 'The client had an answer that is not from a gateway'],

  // Webhooks
  missing_signature: ['unauthenticated', 'The webhook has no signature in the form of its source'],
  invalid_signature: [
    'unauthenticated',
    "The signature does not match the body and the source's secrets",
  ],
  stale_signature: ['unauthenticated', "The signature's time is too far from now"],
  unidentified_webhook: ['rejected', 'The webhook has no usable id or type'],
  unknown_spool_entry: ['unavailable', 'This release cannot read an entry of the spool'],

  // Senders of events
  invalid_segment_call: ['malformed', "The body is not a call or a batch of Segment's API"],
  missing_attribute: ['rejected', 'The event lacks an attribute that its protocol requires'],
  invalid_cloudevent: ['malformed', 'The CloudEvent has a header that cannot be an attribute'],

  // Sensitive fields
  too_large_to_redact: [
    'too_large',
    'The payload is too large to have its sensitive fields replaced',
  ],
  cannot_unseal: ['conflict', 'The secret does not open the sealed object'],

  // Batches
  invalid_mapping: ['rejected', "The stream's mapping does not fit the file or the stream"],
  unmappable_record: ['rejected', 'The record or one of its values is not what the mapping needs'],
  missing_key: ['rejected', 'The record has no value for its key'],
  rejected_past_threshold: ['rejected', 'More rows were rejected than the stream allows'],
  record_too_large: ['too_large', 'One record of the file is too large'],
  landed_file_changed: ['conflict', "The batch's file has been changed or removed"],
  file_archived: ['conflict', "The batch's file is in the archive tier"],
  parts_lost: ['conflict', 'The lake lost parts of the batch before they were published'],
  part_changed: ['conflict', 'A part is not what the manifest of its batch lists'],
  nothing_to_replay: ['conflict', 'The batch has no rows that can be replayed now'],
  batch_discarded: ['conflict', 'The batch was held, and someone discarded it'],
  batch_not_held: ['conflict', 'Only a held batch can be added, made to replace, or discarded'],
  nothing_to_withdraw: ['conflict', 'The batch has no rows of its own that count'],
  nothing_to_restore: ['conflict', 'The batch is not superseded, or its file is gone'],
  restore_needs_choice: ['conflict', "Another batch stands in this one's place"],

  // Uploads
  invalid_name: ['malformed', "The file's name cannot be used"],
  not_a_file: ['unsupported', 'The body is a form, and not the file itself'],
  upload_incomplete: ['conflict', 'The lake does not hold the whole file yet'],
  upload_closed: ['conflict', 'The upload is complete, too old to go on with, or of a revoked key'],
  upload_expired: ['rejected', 'The upload was never completed'],
  upload_revoked: ['rejected', 'The key that got the upload URL has been revoked, or has expired'],
  archive_incomplete: ['rejected', 'A file of the zip archive has failed'],
  file_replaced: ['rejected', 'The file was replaced or removed before it had been copied'],

  // Sinks
  no_record_sink: ['missing', 'The stream delivers its records to no such sink'],
  sink_unavailable: ['unavailable', 'A sink failed, refused its credential or did not answer'],

  // Retention and erasure
  retention_off: ['conflict', 'The stream has no retention rule, or allows dry runs only'],
  unknown_consumer: ['rejected', "The stream's retention rules do not name this consumer"],
  batch_not_ready: ['conflict', 'The batch cannot be acknowledged or erased in its present state'],

  // Pulls
  pull_running: ['conflict', 'Another run of the pull has not ended'],
  pull_paused: ['conflict', 'The pull is paused'],
  pull_changed: ['conflict', "The pull's settings changed while it ran"],
  pull_source_failed: ['unavailable', 'The source did not answer, broke off or reported a fault'],
  pull_throttled: ['throttled', 'The source keeps asking for a pause'],
  pull_refused: ['rejected', 'The source refused the request, or pointed somewhere unsafe'],
  pull_bad_response: ['rejected', "The source's answer is not the data that the pull expects"],
  pull_paging_loop: ['rejected', "The source's pages do not come to an end"],
  pull_misconfigured: ['rejected', "A setting of the pull does not fit the source's pages"],
  pull_source_shifted: ['rejected', "The source's list changes faster than it can be paged"],
  pull_secret_echoed: ['rejected', "The source's data holds the pull's secret"],
  pull_too_large: ['too_large', 'A page, a folder or a list of parameters is too large'],
  pull_batch_failed: ['rejected', 'What the pull fetched is in the lake, but its batch failed'],

  // Diffs
  not_comparable: ['rejected', 'The object is not a landed payload, or the batch is not done'],
  no_record_key: ['rejected', 'Nothing names the fields that tell one record from another'],
  diff_too_large: ['too_large', 'The comparison is past a size limit'],
  diff_expired: ['missing', 'The comparison that the cursor belongs to has expired'],
} as const satisfies CodeTable;

export type ErrorCode = keyof typeof errorCodes;

export function kindOf(code: ErrorCode): ErrorKind {
  return errorCodes[code][0];
}
