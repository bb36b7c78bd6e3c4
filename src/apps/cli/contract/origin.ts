import { posix } from 'node:path';
import type { Table } from '../../../contracts/infer/table.ts';
import { type DecodeContext, decode } from '../../../formats/decode.ts';
import { type FormatName, isTabular } from '../../../formats/decoded.ts';
import { declaredFileFormat, formatOfFileName } from '../../../formats/media-types.ts';
import { originalsFolder } from '../../../lake/paths.ts';
import type { Stream } from '../../../lake/stream.ts';
import type { Config } from '../../../operations/config/schema.ts';
import { settingsOf } from '../../../operations/config/stream-settings.ts';
import { fieldsOf } from '../../../pipeline/mapping/fields.ts';
import type { Manifest } from '../../../sources/batches/manifest.ts';
import type { Gateway } from '../gateway.ts';

/** Of a file that only its bytes can tell the format of. */
const MAX_INSPECTED_BYTES = 32 * 2 ** 20;
const ORIGINAL_TABLE = /^[\da-f]{32}\.[ct]sv(\.sealed)?$/;

/** Tells which stored records came as CSV. In `raw/` they look like NDJSON that holds only text. */
export class Origins {
  readonly #batches = new Map<string, Promise<boolean>>();

  constructor(
    private readonly gateway: Gateway,
    private readonly config: Config,
    private readonly context: DecodeContext
  ) {}

  async tableOf(path: string, stream: Stream): Promise<Table | undefined> {
    if (!path.endsWith('.ndjson')) return undefined;
    const settings = settingsOf(this.config, stream);
    const folder = posix.dirname(path);
    const isPart = folder !== `raw/${stream}`;
    if (isPart && !this.#batches.has(folder)) {
      this.#batches.set(folder, this.#wasTableFile(folder, settings.format));
    }
    if (!(await (this.#batches.get(folder) ?? this.#hasTableOriginal(path, stream)))) return;
    const isMapped = isPart || settings.mapping?.requests;
    const typed = isMapped ? fieldsOf(settings).filter(({ type }) => type) : [];
    return { notation: settings.csv ?? {}, fixed: new Set(typed.map(({ name }) => name)) };
  }

  async #hasTableOriginal(path: string, stream: Stream): Promise<boolean> {
    const prefix = `${originalsFolder(stream)}${posix.basename(path, '.ndjson')}.`;
    for await (const original of this.gateway.items<{ path: string }>('/objects', { prefix })) {
      if (ORIGINAL_TABLE.test(original.path.slice(prefix.length))) return true;
    }
    return false;
  }

  /** False also where nothing tells any more, as when retention has deleted the file. */
  async #wasTableFile(folder: string, setting: FormatName | undefined): Promise<boolean> {
    try {
      const manifest = await this.gateway.object(`${folder}/_manifest.json`);
      const { name, file } = JSON.parse(String(manifest)) as Manifest;
      const named = declaredFileFormat(file.contentType, setting) ?? formatOfFileName(name);
      if (named || file.size > MAX_INSPECTED_BYTES) return isTabular(named);
      return isTabular((await decode(await this.gateway.object(file.path), this.context)).format);
    } catch {
      return false;
    }
  }
}
