/** The fields of a key as a person types them: `sku,day` or `sku, day`. */
export const splitFields = (typed: string): string[] =>
  typed.split(',').map((field) => field.trim());
