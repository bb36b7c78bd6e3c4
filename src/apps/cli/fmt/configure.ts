import { resolve } from 'node:path';
import { parse } from 'yaml';
import * as z from 'zod';
import { fillIn } from '../../../contracts/names.ts';
import { selfContained } from '../../../contracts/validation/schema/flatten.ts';
import { csvSettings } from '../../../formats/csv/settings.ts';
import type { DecodeContext } from '../../../formats/decode.ts';
import type { JsonSchema } from '../../../formats/schema-text.ts';
import type { FormatSettings } from '../../../formats/settings.ts';
import { type XmlSettings, xmlSettings } from '../../../formats/xml/settings.ts';
import { parseStream } from '../../../lake/stream.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import { loadProject } from '../project/load.ts';
import { isFile, readSchemaFile } from '../project/schema-files.ts';

export interface SettingOptions {
  readonly csv?: readonly string[];
  readonly sheet?: string;
  readonly xml?: readonly string[];
  readonly schema?: string;
  readonly stream?: string;
}

interface StreamSetup {
  readonly configured: FormatSettings;
  readonly contractFile?: string | undefined;
}

/** The stream's settings with `--csv` laid over them, and `--schema` or else the stream's contract. */
export async function configure(
  options: SettingOptions
): Promise<Pick<DecodeContext, 'settings' | 'schema'>> {
  const { configured, contractFile } = setupOf(options.stream);
  const given = Object.fromEntries((options.csv ?? []).map(parseSetting));
  const csv = csvSettings.safeParse({ ...configured.csv, ...given });
  if (!csv.success) {
    const names = Object.keys(csvSettings.shape).join(', ');
    throw new Error(`--csv takes the settings ${names}.\n${z.prettifyError(csv.error)}`);
  }
  const file = options.schema ?? contractFile;
  const schema = file === undefined ? undefined : await readSchema(file);
  return {
    settings: { ...configured, csv: csv.data, xml: xmlOf(configured, options.xml) },
    schema,
  };
}

function xmlOf({ xml }: FormatSettings, pairs?: readonly string[]): XmlSettings | undefined {
  if (!pairs) return xml;
  const given = pairs.map((pair) => /^(\w*)=?(.*)$/s.exec(pair)?.slice(1) ?? []);
  const settings = given.map(([name, text = '']) => [
    name,
    name === 'records' ? text : parse(text),
  ]);
  const parsed = xmlSettings.safeParse({ ...xml, ...Object.fromEntries(settings) });
  if (parsed.success) return parsed.data;
  const names = Object.keys(xmlSettings.shape).join(', ');
  throw new Error(`--xml takes the settings ${names}.\n${z.prettifyError(parsed.error)}`);
}

function setupOf(name: string | undefined): StreamSetup {
  if (name === undefined) return { configured: {} };
  const { config, folder } = loadProject();
  const stream = parseStream(name);
  const configured = settingsOf(config, stream);
  const template = configured.contract?.file;
  if (template === undefined) return { configured };
  const file = fillIn(template, stream);
  const path = resolve(folder, file);
  // As in the gateway, a path with placeholders may have no file for this stream.
  return { configured, contractFile: file === template || isFile(path) ? path : undefined };
}

/** A value is text, as `;` is, unless the setting wants a number, a flag or a list. */
function parseSetting(pair: string): [name: string, value: unknown] {
  const [, name, text] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
  if (name === undefined || text === undefined) throw new Error('--csv takes setting=value.');
  const isText = csvSettings.safeParse({ [name]: text }).success;
  try {
    return [name, isText ? text : parse(text)];
  } catch {
    return [name, text];
  }
}

async function readSchema(file: string): Promise<JsonSchema> {
  if (!isFile(file)) throw new Error(`There is no schema file ${file}.`);
  const schema = await readSchemaFile(resolve(file));
  if (!/^(\{|true$|false$)/.test(schema.text)) throw new Error(`${file} is not a JSON Schema.`);
  return selfContained(schema);
}
