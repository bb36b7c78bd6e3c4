import * as z from 'zod';

const path = z
  .string()
  .regex(/^(\/[^\s/@*[\]]+)+$/, 'Not a path of element names, such as /Orders/Order');

export const xmlSettings = z.strictObject({
  /** The element that is a record, from the root. */
  records: path,
  /** The elements that may repeat, from the record. When set, no other may. */
  lists: z.array(path).optional(),
  /** The namespaces whose names get a prefix, by that prefix. */
  namespaces: z.record(z.string().regex(/^[a-z_][\w.-]*$/i), z.string().min(1)).optional(),
});

export type XmlSettings = z.infer<typeof xmlSettings>;
