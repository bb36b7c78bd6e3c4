import { type Command, Option } from 'commander';
import type { Report } from '../../status/report.ts';
import { EXIT_FOUND } from '../exit.ts';
import { Gateway, type GatewayOptions, isAnswer, withGatewayOptions } from '../gateway.ts';
import { show } from '../terminal.ts';

interface Options extends GatewayOptions {
  readonly direct?: boolean;
  readonly config?: string;
}

export function register(program: Command): void {
  withGatewayOptions(program.command('doctor'))
    .description(
      'check the lake, its credentials, the secrets and the bindings; exits 1 if one fails'
    )
    .addOption(
      new Option(
        '--direct',
        "check this environment's credentials, with no gateway (default when they are set and no URL is)"
      ).conflicts('url')
    )
    .option('--config <file>', 'with --direct (default: $LAKEGATE_CONFIG, or lakegate.yaml)')
    .option('--json', 'print the report as JSON')
    .action(doctor);
}

async function doctor(options: Options): Promise<void> {
  const { LAKE_SAS_URL, LAKE_SAS_URL_NEXT, LAKE_URL, LAKEGATE_URL } = process.env;
  const isDirect =
    options.direct ??
    Boolean((LAKE_SAS_URL || LAKE_SAS_URL_NEXT || LAKE_URL) && !options.url && !LAKEGATE_URL);
  const gateway = isDirect ? undefined : new Gateway(options);
  console.error(`Checking ${gateway?.url ?? "this environment's credentials"}`);
  const report = await (gateway ? ask(gateway) : examineHere(options.config));
  show(options, report, ...linesOf(report));
  if (!report.ok) process.exitCode = EXIT_FOUND;
}

async function ask(gateway: Gateway): Promise<Report> {
  try {
    return await gateway.json<Report>('GET', '/status');
  } catch (error) {
    // A gateway that lacks a vital secret serves nothing, and that is the finding.
    if (!isAnswer(error, 'not_configured')) throw error;
    const { unusable } = await import('../../status/examine.ts');
    return { ok: false, checks: [unusable(error.body.detail ?? '')] };
  }
}

async function examineHere(configFile: string | undefined): Promise<Report> {
  const { loadProject } = await import('../project/load.ts');
  const { examine } = await import('../../status/examine.ts');
  const { declaredIn, wranglerUpgrade } = await import('../project/wrangler.ts');
  const { failed, reportOf } = await import('../../status/report.ts');
  const { config } = loadProject(configFile);
  const report = await examine({ config, secrets: process.env, ...declaredIn('.') });
  if (wranglerUpgrade('.') === undefined) return report;
  const fix = 'Run "lakegate build" for the lines to change.';
  return reportOf([
    ...report.checks,
    failed('wrangler', 'Its file does not fit this release.', fix),
  ]);
}

function linesOf({ checks }: Report): string[] {
  const width = Math.max(...checks.map(({ name }) => name.length));
  return checks.flatMap(({ state, name, detail, fix }) => [
    `${state.padEnd(9)}${name.padEnd(width)}  ${detail}`,
    ...(fix ? [`${' '.repeat(9)}Fix: ${fix}`] : []),
  ]);
}
