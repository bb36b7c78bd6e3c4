const MAX_LINES = 400;
const MAX_CHARACTERS = 40_000;

/** As the gateway counts lines. */
const LINE_END = /\r\n?|\n/g;

/** A place in the text, with what there is to say about it. */
export interface Mark {
  readonly offset: number;
  readonly length: number;
  readonly note?: string;
}

export interface TextPage {
  readonly start: number;
  /** The line that `start` lies on, counted from 1. */
  readonly line: number;
}

/** Cuts a text into pages that are quick to show, inside a line when that is very long. */
export function paginate(text: string): TextPage[] {
  const pages = [{ start: 0, line: 1 }];
  const ends = new RegExp(LINE_END);
  let page = pages[0] as TextPage;
  const startPage = (start: number, line: number): void => {
    page = { start, line };
    pages.push(page);
  };
  for (let line = 1, start = 0; start < text.length; line++) {
    const end = ends.test(text) ? ends.lastIndex : text.length;
    const isFull = line - page.line >= MAX_LINES || end - page.start > MAX_CHARACTERS;
    if (isFull && start > page.start) startPage(start, line);
    while (end - page.start > MAX_CHARACTERS + 2) {
      const cut = page.start + MAX_CHARACTERS;
      startPage((text.codePointAt(cut - 1) as number) > 0xffff ? cut + 1 : cut, line);
    }
    start = end;
  }
  return pages;
}

export function pageAt(pages: readonly TextPage[], offset: number): number {
  return pages.findLastIndex(({ start }) => start <= offset);
}

/** Columns count code points. A place past the end is the end. */
export function offsetOf(text: string, line: number, column = 1): number {
  const ends = new RegExp(LINE_END);
  for (let at = 1; at < line; at++) if (!ends.test(text)) return text.length;
  let offset = ends.lastIndex;
  for (let at = 1; at < column && offset < text.length; at++) {
    offset += (text.codePointAt(offset) as number) > 0xffff ? 2 : 1;
  }
  return offset;
}
