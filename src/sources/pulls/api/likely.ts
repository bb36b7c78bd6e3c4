// A mistyped pointer finds nothing, which looks just like the end of a list. These look for what it
// may have meant, by the names that APIs use.

import leven from 'leven';
import { LakegateError } from '../../../base/errors/error.ts';
import { pointerTo, tokensOf } from '../../../canonical/pointer.ts';
import { eachChild, endOfValue, kindAt, textOf, valueAt } from '../../../canonical/walk.ts';
import { scalarAt } from './records.ts';

const MAX_DEPTH = 4;
const MAX_MEMBERS = 1000;
const MAX_IDS = 8;
/** A page may hold records where members are expected, and no message may quote those. */
const SETTING_LIKE = /^[A-Za-z_@$][\w@$.-]{0,39}$/;

const WAY = '(link|ur[il]|href|cursor|token|offset|start|marker|key|after|number|path)';
const NEXT = new RegExp(
  `/((odata)?next(page|records)?/?${WAY}?|continuation(token)?|(after|pagination)(cursor|token|url))$`
);
/** These count only where the settings expect a link or a cursor. */
const MAYBE_NEXT =
  /(?<!cursors)\/(next(?!.*(sync|date|time|at$))\w*|(end|page)?(cursor|after|marker|bookmark|token)|scrollid)$/;
/** Last pages have these too, so they count only beside a pointer that is nearly the same. */
const CURSOR = /cursor|after|offset|marker|token|bookmark/;
const HAS_MORE = /\/(has)?(more(results|items|records|pages)?|next(page)?)$/;
const IS_LAST = /\/(islast(page)?|lastpage|endofstream)$/;
const TOTAL = /\/(total(count|results|items|records|elements|size|entries)|odatacount)$/;
const PAGES = /\/(totalpages|pagecount|numpages|lastpage)$/;
const WINDOW = /\/(limit|offset|skip|page|perpage|pagesize|startat|maxresults)$/;
const RECORDS = /^$|\/(items|data|results?|records|rows|values?|entries|elements|hits|list)$/;
const ASIDES = /\/(links?|warnings|messages)$|errors?$/;
const ID = /[/_-]([gu]?u?id|key|sku|slug)$|[a-z/](Id|ID|Key)$/;
const CHANGE_TIME = /updated|modified|changed/;

interface Member {
  readonly pointer: string;
  /** The pointer in lower case, with letters, digits and slashes only. */
  readonly name: string;
  readonly value: Uint8Array;
}

const plain = (pointer: string): string => pointer.toLowerCase().replace(/[^a-z0-9/]/g, '');

function membersOf(json: Uint8Array, except?: string): Member[] {
  const members: Member[] = [];
  const visit = (object: Uint8Array, parent: string, depth: number): void => {
    if (kindAt(object) !== 'object' || object.length === 0 || depth === MAX_DEPTH) return;
    eachChild(object, 0, (keyStart, keyEnd, start) => {
      const end = endOfValue(object, start);
      const key = new TextDecoder().decode(object.subarray(keyStart + 1, keyEnd - 1));
      const pointer = parent + pointerTo(key);
      if (pointer !== except && SETTING_LIKE.test(key)) {
        members.push({ pointer, name: plain(pointer), value: object.subarray(start, end) });
        visit(object.subarray(start, end), pointer, depth + 1);
      }
      return members.length < MAX_MEMBERS ? end : object.length;
    });
  };
  visit(json, '', 0);
  return members;
}

function resembles(pointer: string, other: string): boolean {
  const [a = '', b = ''] = [pointer, other].map((each) => plain(tokensOf(each).at(-1) ?? ''));
  return leven(a, b) <= Math.min(2, a.length / 3);
}

const textIn = ({ value }: Member): string | undefined => scalarAt(value, '');

const isList = ({ value }: Member): boolean =>
  kindAt(value) === 'array' && kindAt(valueAt(value, '/0') ?? value) === 'object';

function flagOf(members: readonly Member[]): Member | undefined {
  return members.find(
    ({ name, value }) => kindAt(value) === 'boolean' && (HAS_MORE.test(name) || IS_LAST.test(name))
  );
}

const saysMore = ({ name, value }: Member): boolean =>
  (textOf(value) === 'true') === HAS_MORE.test(name);

/** The pointer of what shows that a page with so many records is not the last. */
export function signOfMore(
  json: Uint8Array,
  { records = '', next }: { records?: string | undefined; next?: string | undefined },
  count: number
): string | undefined {
  // A lone record's members are data, unless `records` points above the list.
  const lone = membersOf(valueAt(json, records) ?? json);
  const members = membersOf(json, lone.some(isList) ? undefined : records);
  if (records === '' && !lone.some(isList)) return undefined;
  const flag = flagOf(members);
  if (flag && !saysMore(flag)) return undefined;
  const isMeant = ({ pointer, name }: Member): boolean =>
    next !== undefined &&
    (pointer.startsWith(`${next}/`) ||
      MAYBE_NEXT.test(name) ||
      (CURSOR.test(name) && resembles(next, pointer)));
  const way = members.find(
    (each) => (NEXT.test(each.name) || isMeant(each)) && !/^(0|-1|)$/.test(textIn(each) ?? '')
  );
  const isWindow = members.some(({ name }) => WINDOW.test(name));
  const isMore = ({ name, value }: Member): boolean => {
    const most =
      TOTAL.test(name) || (isWindow && /\/(total|count)$/.test(name)) ? count : undefined;
    return Number(scalarAt(value, '')) > (PAGES.test(name) ? 1 : (most ?? Number.NaN));
  };
  const total = lone.length === 0 ? members.find(isMore) : undefined;
  return way?.pointer ?? relationOf(members) ?? flag?.pointer ?? total?.pointer;
}

/** As in `"links": [{ "rel": "next", "href": … }]`. */
function relationOf(members: readonly Member[]): string | undefined {
  for (const { pointer, value } of members.filter(({ name }) => /\/links?$/.test(name))) {
    for (let index = 0; index < 8; index++) {
      const names = ['rel', 'relation'].map((name) => scalarAt(value, `/${index}/${name}`));
      if (names.includes('next')) return `${pointer}/${index}`;
    }
  }
  return undefined;
}

export function likelyFlag(json: Uint8Array, more: string, records = ''): string | undefined {
  const flags = membersOf(json, records).filter(({ value }) => kindAt(value) === 'boolean');
  const isMeant = ({ name, pointer }: Member): boolean =>
    HAS_MORE.test(name) || resembles(more, pointer);
  return flags.find(isMeant)?.pointer;
}

/** An empty page may hold other lists, such as its columns. With `mayBeEmpty`, those do not count. */
export function likelyList(
  json: Uint8Array,
  records: string,
  mayBeEmpty = false
): string | undefined {
  const root = { pointer: '', name: '', value: json };
  const isMeant = ({ pointer, name }: Member): boolean =>
    mayBeEmpty ? RECORDS.test(name) || resembles(records, pointer) : !ASIDES.test(name);
  return [root, ...membersOf(json)].find((each) => isList(each) && isMeant(each))?.pointer;
}

/** The members that may, together, tell a record from the others. */
export function likelyIds(record: Uint8Array): string[] {
  const ids = membersOf(record).filter(
    (each) => ID.test(each.pointer) && textIn(each) !== undefined
  );
  return ids.slice(0, MAX_IDS).map(({ pointer }) => pointer);
}

export function likelyField(record: Uint8Array, field: string): string | undefined {
  const members = membersOf(record).filter((each) => textIn(each) !== undefined);
  const meant =
    members.find(({ pointer }) => resembles(field, pointer)) ??
    members.find(({ name }) => CHANGE_TIME.test(name));
  return meant?.pointer;
}

export const misconfigured = (message: string): LakegateError =>
  new LakegateError('pull_misconfigured', message);
