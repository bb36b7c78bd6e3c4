// What the routes tell of a table. The console uses these types too, so nothing else is imported.

import * as z from 'zod';

const typeSchema = z
  .object({
    type: z.enum([
      'string',
      'long',
      'decimal',
      'double',
      'boolean',
      'timestamp',
      'date',
      'json',
      'struct',
      'list',
      'map',
    ]),
    fields: z.array(z.looseObject({})).optional().describe("A struct's columns"),
    element: z
      .looseObject({})
      .optional()
      .describe("The type of a list's elements or a map's values"),
  })
  .describe('A decimal has 38 digits, 18 of them after the point. `json` is text');

const columnSchema = z.object({
  name: z.string(),
  ...typeSchema.shape,
  property: z.string().optional().describe('The member of the record that fills it'),
  keys: z.array(z.string()).optional().describe('In a flattened table, the way to that member'),
});

export interface ColumnType {
  readonly type: z.infer<typeof typeSchema>['type'];
  readonly fields?: readonly Column[];
  readonly element?: ColumnType;
}

export interface Column extends ColumnType {
  readonly name: string;
  readonly property?: string | undefined;
  readonly keys?: readonly string[] | undefined;
}

export const layoutSchema = z.object({
  stream: z.string(),
  name: z.string().describe('Its name in SQL'),
  container: z.string().describe("The lake's address, with no credential"),
  folder: z.string(),
  version: z.int().optional().describe('The version that `columns` and `files` are of'),
  columns: z.array(columnSchema),
  files: z
    .array(z.object({ path: z.string(), size: z.int() }))
    .optional()
    .describe('The live files, for GET /objects. Absent when the table cannot be read'),
  appendOnly: z.boolean().describe('No row has been removed or rewritten, or is expected to be'),
});

export type TableLayout = Omit<z.infer<typeof layoutSchema>, 'columns'> & {
  readonly columns: readonly Column[];
};

export const tableEntrySchema = layoutSchema.pick({ stream: true, name: true });

export type TableEntry = z.infer<typeof tableEntrySchema>;

export const versionSchema = z.object({
  version: z.int(),
  time: z.iso.datetime(),
  operation: z.string(),
  engine: z.string(),
  dataChange: z.boolean(),
  addedFiles: z.int(),
  removedFiles: z.int(),
  addedRows: z.int().describe('The rows of the added files, whether new or rewritten'),
});

export type VersionSummary = z.infer<typeof versionSchema>;

export const rowSchema = z.object({
  sequence: z.int(),
  id: z.string(),
  path: z.string(),
  ordinal: z.int(),
  received: z.iso.datetime(),
  record: z.string().describe('The start of its canonical JSON'),
  isCut: z.boolean(),
});

export type RowPreview = z.infer<typeof rowSchema>;
