import type { ComponentChildren } from 'preact';

const TOKEN =
  /(?<name>"(?:[^"\\]|\\.)*"(?=\s*:)|(?<=^[\s-]{0,200})[\w.$-]+(?=:(?:\s|$)))|(?<string>"(?:[^"\\]|\\.)*"?)|(?<literal>(?<![\w.-]|\w:)(?:-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null)(?![\w.:-]))/g;

/** Controls, and characters that hide or reorder text. Joiners are left to scripts and emoji. */
const HIDDEN = /([^\P{Cc}\t]|[^\P{Cf}\u200c\u200d]|[\u2028\u2029])/u;

/** A hidden character stays in the text, for copying, and a label shows where it is. */
export function revealed(text: string): ComponentChildren {
  return text.split(HIDDEN).map((part, index) => {
    if (index % 2 === 0) return part;
    const code = part.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
    return (
      <span key={index} class="hidden-sign" data-code={`U+${code}`}>
        {part}
      </span>
    );
  });
}

/** Colours one line of JSON or YAML. It only wraps pieces of the text, and changes none. */
export function highlighted(line: string): ComponentChildren {
  const parts: ComponentChildren[] = [];
  let done = 0;
  for (const { 0: token, index, groups = {} } of line.matchAll(TOKEN)) {
    const kind = Object.keys(groups).find((name) => groups[name] !== undefined);
    parts.push(revealed(line.slice(done, index)), <span class={kind}>{revealed(token)}</span>);
    done = index + token.length;
  }
  return [...parts, revealed(line.slice(done))];
}
