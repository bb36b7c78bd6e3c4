import type { Config } from '../../../operations/config/schema.ts';

/** The variables that the configuration names, and the gateway's own. No other reaches the Worker. */
export function secretsFromEnvironment(config: Config): Record<string, string> {
  const configText = JSON.stringify(config);
  const isWanted = (name: string): boolean =>
    /^(LAKE|OTEL)_/.test(name) ||
    (/^[A-Z]/.test(name) && configText.includes(JSON.stringify(name)));
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) =>
      value && isWanted(name) ? [[name, value]] : []
    )
  );
}
