import type { VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { ApiError, request } from '../api/client.ts';
import { diffTexts, type Text } from '../api/diff.ts';
import { type Load, useLoad } from '../api/load.ts';
import { Differences } from '../text/differences.tsx';
import { offsetOf } from '../text/pages.ts';
import { TextViewer } from '../text/viewer.tsx';
import { Editor, Select } from '../ui/controls.tsx';
import { Card, Heading, Notice } from '../ui/layout.tsx';
import { Empty, Loaded } from '../ui/states.tsx';
import { Badge, Copyable, counted } from '../ui/values.tsx';

const FORMATS: Record<string, string> = {
  'application/json': 'JSON',
  'application/json5': 'JSON5 or JSONC',
  'application/yaml': 'YAML',
  'application/x-ndjson': 'NDJSON',
  'text/csv': 'CSV',
  'text/tab-separated-values': 'TSV',
};

const EXAMPLES = [
  '{"total":1.990e1, "id":9007199254740993,\n  "items":[{"sku":"A-1","qty":2},\n {"qty":1,"sku":"B-7"}],"status":"p\\u0061id"}',
  '{\n  "id": 9007199254740993,\n  "status": "shipped",\n  "items": [\n    { "sku": "A-1", "qty": 2 },\n    { "sku": "B-7", "qty": 1 }\n  ],\n  "total": 19.90\n}',
] as const;

const TYPING_PAUSE_MS = 300;

interface Canonical {
  readonly text: string;
  readonly digest: string;
  readonly format: string;
  readonly rejected: number;
}

interface Side {
  readonly typed: Text;
  /** What was typed at the last pause. */
  readonly sent: Text;
  readonly canonical: Load<Canonical | null>;
  type(text: Text): void;
}

async function canonicalize(
  { text, contentType = 'text/plain' }: Text,
  signal: AbortSignal
): Promise<Canonical | null> {
  if (text.trim() === '') return null;
  const answer = await request('/canonicalize', {
    method: 'POST',
    body: text,
    headers: { 'content-type': `${contentType}; charset=utf-8` },
    signal,
  });
  const [digest = '', format = '', rejected] = ['digest', 'format', 'rejected'].map(
    (name) => answer.headers.get(`lakegate-${name}`) ?? ''
  );
  return { text: await answer.text(), digest, format, rejected: Number(rejected) };
}

function useSide(example: string): Side {
  const [typed, type] = useState<Text>({ text: example });
  const [sent, setSent] = useState(typed);
  useEffect(() => {
    const timer = setTimeout(() => setSent(typed), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const canonical = useLoad(`${sent.contentType} ${sent.text}`, (signal) =>
    canonicalize(sent, signal)
  );
  return { typed, sent, canonical, type };
}

export function PlaygroundView(): VNode {
  const [a, b] = [useSide(EXAMPLES[0]), useSide(EXAMPLES[1])];
  return (
    <>
      <Heading title="Playground">
        Paste two payloads, however messy. See what would be stored, and what really differs.
        Nothing is kept.
      </Heading>
      <div class="halves playground">
        <Input name="A" side={a} />
        <Input name="B" side={b} />
      </div>
      {a.canonical.value && b.canonical.value && <Comparison a={a} b={b} />}
      <div class="halves playground">
        <Output name="A" side={a} />
        <Output name="B" side={b} />
      </div>
    </>
  );
}

function Input({ name, side: { typed, type } }: { name: string; side: Side }): VNode {
  return (
    <Card
      title={`Payload ${name}`}
      actions={
        <Select
          label={`Format of ${name}`}
          any="Detect the format"
          options={Object.keys(FORMATS)}
          titleOf={(option) => FORMATS[option] as string}
          value={typed.contentType}
          onChange={(value) => type({ ...typed, contentType: value || undefined })}
        />
      }
    >
      <Editor
        label={`Payload ${name}`}
        value={typed.text}
        onChange={(text) => type({ ...typed, text })}
      />
    </Card>
  );
}

function Output({ name, side: { sent, canonical } }: { name: string; side: Side }): VNode {
  const { error, value } = canonical;
  const marks = useMemo(() => {
    const { line, column } = error instanceof ApiError ? error.problem : ({} as never);
    return line && [{ offset: offsetOf(sent.text, line, column), length: 1, note: error?.message }];
  }, [error]);
  if (marks)
    return (
      <Card title={`${name} would be refused`}>
        <TextViewer text={sent.text} label={`Fault in ${name}`} marks={marks} />
      </Card>
    );
  return (
    <Card
      title={`Canonical ${name}`}
      actions={
        value && (
          <>
            <Badge>{value.format}</Badge>
            <Copyable text={value.digest} label={`the digest of ${name}`} />
          </>
        )
      }
    >
      {!!value?.rejected && (
        <Notice tone="warn">{counted(value.rejected, 'record')} would be rejected.</Notice>
      )}
      <Loaded from={canonical}>
        {(form) =>
          form ? (
            <TextViewer text={form.text} label={`Canonical ${name}`} />
          ) : (
            <Empty title="Paste a payload above" />
          )
        }
      </Loaded>
    </Card>
  );
}

function Comparison({ a, b }: { a: Side; b: Side }): VNode {
  const digests = [a, b].map(({ canonical }) => canonical.value?.digest);
  const difference = useLoad(digests.join(), async (signal) =>
    digests[0] === digests[1] ? { changes: [], hunks: [] } : diffTexts(a.sent, b.sent, signal)
  );
  return <Differences from={difference} titles={['A', 'B']} />;
}
