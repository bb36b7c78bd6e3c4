import { streamsMatching } from '../../../contracts/names.ts';
import type { Config } from '../../../operations/config/schema.ts';

const DEFAULT_TEMPLATES = ['{source}.{type}-value', '{source}.{type}-key'];

/** The streams, or patterns, that name a subject in the configuration or by default. */
export function streamsOf(config: Config, subject: string): string[] {
  const configured = Object.entries(config.streams).flatMap(([pattern, { contract }]) =>
    contract?.subject ? streamsMatching(pattern, contract.subject, subject) : []
  );
  const byDefault = DEFAULT_TEMPLATES.flatMap((each) => streamsMatching('*', each, subject));
  return [...configured, ...byDefault];
}
