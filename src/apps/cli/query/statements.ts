// Splits a script where DuckDB would.

/** White space, a comment or its start, each kind of quoted text, a word, or any other character. */
const TOKEN =
  /(?<blank>\s+|--[^\n\r]*|\/\*)|e'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|\$(?<tag>\w*)\$.*?\$\k<tag>\$|\w+|./isy;

/** Each is without the comments and white space before and after it. */
export function statementsIn(sql: string): string[] {
  const statements: string[] = [];
  let start: number | undefined;
  let end = 0;
  for (let at = 0; at < sql.length; ) {
    TOKEN.lastIndex = at;
    const { 0: token, groups } = TOKEN.exec(sql) as RegExpExecArray;
    const next = token === '/*' ? endOfComment(sql, at) : at + token.length;
    if (token === ';') {
      if (start !== undefined) statements.push(sql.slice(start, end));
      start = undefined;
    } else if (groups?.blank === undefined) {
      start ??= at;
      end = next;
    }
    at = next;
  }
  return start === undefined ? statements : [...statements, sql.slice(start, end)];
}

/** Comments nest. */
function endOfComment(sql: string, start: number): number {
  let depth = 0;
  for (const { 0: mark, index } of sql.slice(start).matchAll(/\/\*|\*\//g)) {
    depth += mark === '/*' ? 1 : -1;
    if (depth === 0) return start + index + mark.length;
  }
  throw new Error('A comment in the SQL has no "*/".');
}
