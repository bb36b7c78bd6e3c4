// Wrangler reads its file before it runs `lakegate build`, so the build cannot mend the file for the
// deploy that is under way. It says what to change instead.

import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Subject } from '../../status/examine.ts';
import { WRANGLER_FILES } from './runtime.ts';

/** What `lakegate init` copies, from the bundled command in dist/cli/. */
const TEMPLATE = new URL('../project/wrangler.toml', import.meta.url);

/** Bindings of release 0.1.0, for which the Worker no longer has a class or a handler. */
const RETIRED = { workflow: 'Jobs', queues: ['EVENTS', 'DELIVERIES', 'RETRIES'] };

const TABLES_NOTICE = `Once this release runs, each stream's rows move by themselves from curated/ into a Delta table at
tables/{source}/{type}/. The old files are then set aside for 30 days, so queries of curated/ will
fail. Run "lakegate ddl" after the deploy, and point them at the tables.`;

interface Environment {
  readonly name?: string;
  readonly durable_objects?: { readonly bindings?: { name: string; class_name: string }[] };
  readonly migrations?: { tag: string; new_sqlite_classes?: string[] }[];
  readonly workflows?: { binding: string; class_name: string; script_name?: string }[];
  readonly queues?: {
    readonly producers?: { binding: string; queue: string }[];
    readonly consumers?: { queue: string }[];
  };
}

interface WranglerConfig extends Environment {
  readonly main?: string;
  readonly compatibility_flags?: string[];
  readonly worker_loaders?: { binding: string }[];
  readonly r2_buckets?: { binding: string }[];
  readonly build?: { readonly command?: string };
  readonly env?: Readonly<Record<string, Environment>>;
}

/** One entry of the list at this dotted path. */
type Entry = readonly [list: string, fields: object];

interface Changes {
  readonly add: Entry[];
  readonly remove: Entry[];
  readonly commands: string[];
}

function wranglerFileIn(folder: string): string | undefined {
  return WRANGLER_FILES.map((name) => join(folder, name)).find((file) => existsSync(file));
}

const loadWrangler = (): typeof import('wrangler') => createRequire(import.meta.url)('wrangler');

const read = (config: string): WranglerConfig =>
  loadWrangler().experimental_readRawConfig({ config }).rawConfig as WranglerConfig;

/** What the folder's wrangler file gives the Worker. */
export function declaredIn(folder: string): Pick<Subject, 'bindings' | 'flags'> {
  const config = wranglerFileIn(folder);
  if (config === undefined) return { bindings: undefined };
  const {
    worker_loaders = [],
    r2_buckets = [],
    durable_objects,
    compatibility_flags = [],
  } = read(config);
  const bindings = [
    ...[...worker_loaders, ...r2_buckets].map(({ binding }) => binding),
    ...(durable_objects?.bindings ?? []).map(({ name }) => name),
  ];
  return { bindings, flags: compatibility_flags };
}

/** What the folder's wrangler file needs before this release can be deployed, if anything. */
export function wranglerUpgrade(
  folder: string,
  template: string = fileURLToPath(TEMPLATE)
): string | undefined {
  const file = wranglerFileIn(folder);
  if (file === undefined) return undefined;
  const config = read(file);
  // The file may be that of another Worker in the same folder.
  if (!`${config.main} ${config.build?.command}`.includes('lakegate')) return undefined;
  const { add, remove, commands } = changesOf(config, read(template));
  if (add.length + remove.length === 0) return undefined;
  const print = file.endsWith('.toml') ? asToml : asJson;
  const sections: [title: string, lines: string[]][] = [
    ['Add:', add.map(print)],
    ['Remove, each with its other settings:', remove.map(print)],
    [
      'Cloudflare refuses the deploy while the Worker consumes a queue. Just before it, run:',
      commands.length > 0 ? [commands.join('\n')] : [],
    ],
    // A file of release 0.1.0 lacks the Durable Objects.
    ['Queries must change too.', add.length > 0 ? [TABLES_NOTICE] : []],
  ];
  const body = sections.flatMap(([title, lines]) => (lines.length > 0 ? [title, ...lines] : []));
  return `${[`${file} does not fit this release.`, ...body].join('\n\n')}\n`;
}

function changesOf(config: WranglerConfig, template: WranglerConfig): Changes {
  const changes: Changes = { add: [], remove: [], commands: [] };
  const wanted = template.durable_objects?.bindings ?? [];
  const compare = (prefix: string, env: Environment, worker: string): void => {
    const bound = env.durable_objects?.bindings ?? [];
    for (const binding of wanted.filter(({ name }) => !bound.some((each) => each.name === name))) {
      changes.add.push([`${prefix}durable_objects.bindings`, binding]);
    }
    // An environment inherits the migrations, unless it has its own, and no binding.
    if (env === config || env.migrations) {
      const migration = migrationFor(env, template);
      if (migration) changes.add.push([`${prefix}migrations`, migration]);
    }
    for (const { binding, class_name, script_name } of env.workflows ?? []) {
      if (class_name !== RETIRED.workflow || script_name) continue;
      changes.remove.push([`${prefix}workflows`, { binding }]);
    }
    for (const { binding } of env.queues?.producers ?? []) {
      if (RETIRED.queues.includes(binding)) {
        changes.remove.push([`${prefix}queues.producers`, { binding }]);
      }
    }
    for (const { queue } of env.queues?.consumers ?? []) {
      changes.remove.push([`${prefix}queues.consumers`, { queue }]);
      changes.commands.push(`npx wrangler queues consumer remove ${queue} ${worker}`);
    }
  };
  const { name = 'lakegate', env: environments = {} } = config;
  compare('', config, name);
  for (const [label, env] of Object.entries(environments)) {
    const key = /^[\w-]+$/.test(label) ? label : JSON.stringify(label);
    compare(`env.${key}.`, env, env.name ?? `${name}-${label}`);
  }
  return changes;
}

/** A migration that was deployed never changes, so missing classes get a new one. */
function migrationFor({ migrations = [] }: Environment, template: Environment): object | undefined {
  const classesIn = (list: Environment['migrations'] = []): string[] =>
    list.flatMap(({ new_sqlite_classes = [] }) => new_sqlite_classes);
  const known = classesIn(migrations);
  const missing = classesIn(template.migrations).filter((name) => !known.includes(name));
  if (missing.length === 0) return undefined;
  let number = 1;
  while (migrations.some(({ tag }) => tag === `lakegate-${number}`)) number++;
  return { tag: `lakegate-${number}`, new_sqlite_classes: missing };
}

function asToml([list, fields]: Entry): string {
  const lines = Object.entries(fields).map(([name, value]) => `${name} = ${spaced(value)}`);
  return [`[[${list}]]`, ...lines].join('\n');
}

const asJson = ([list, fields]: Entry): string => `in the list ${list}: ${spaced(fields)}`;

const spaced = (value: unknown): string => JSON.stringify(value).replaceAll('","', '", "');
