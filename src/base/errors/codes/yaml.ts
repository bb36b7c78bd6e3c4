import type { CodeTable } from '../kind.ts';

export const yamlCodes = {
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
} as const satisfies CodeTable;
