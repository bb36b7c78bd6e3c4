import { FlaskConical } from 'lucide-preact';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { at, send } from '../../api/client.ts';
import { useAction } from '../../api/load.ts';
import { useCaller } from '../../session.ts';
import { highlighted } from '../../text/highlight.tsx';
import { Button, Confirm, Editor } from '../../ui/controls.tsx';
import { Card, Notice } from '../../ui/layout.tsx';
import { Empty, Failure } from '../../ui/states.tsx';
import { Badge, counted } from '../../ui/values.tsx';
import { indented, streamOfSubject, typeOf, type Version } from './registry.ts';

/** Confluent's API gives each reason as one line of text. */
const REASON = /^(.*?\.) At (.*?) \[(\w+)\]: (.*?) Remedy: (.*?)(?: Witness: (.*))?$/s;

interface Verdict {
  readonly is_compatible: boolean;
  readonly messages?: readonly string[];
}

export function Candidate({
  base,
  onRegistered,
}: {
  base: Version;
  onRegistered(version: number): void;
}): VNode {
  const { subject, references } = base;
  const [schema, setSchema] = useState(() => indented(base));
  const [isConfirming, setConfirming] = useState(false);
  const body = { schema, schemaType: typeOf(base), references };
  const trial = useAction(async () => ({
    schema,
    ...(await send<Verdict>(
      'POST',
      at`/registry/compatibility/subjects/${subject}/versions?verbose=true`,
      body
    )),
  }));
  const register = async (): Promise<void> => {
    const path = at`/registry/subjects/${subject}/versions`;
    onRegistered((await send<Version>('POST', path, body)).version);
  };
  const verdict = trial.value?.schema === schema ? trial.value : undefined;
  const mayRegister = useCaller().may('contracts', streamOfSubject(subject) ?? '*');
  return (
    <div class="halves">
      <Card
        title="Candidate"
        actions={
          <Button kind="primary" isBusy={trial.isBusy} onClick={trial.run}>
            Check compatibility
          </Button>
        }
      >
        <Editor label="Candidate schema" value={schema} onChange={setSchema} />
      </Card>
      <Card
        title="Verdict"
        actions={
          verdict?.is_compatible &&
          mayRegister && <Button onClick={() => setConfirming(true)}>Register…</Button>
        }
      >
        <Failure error={trial.error} />
        {!verdict && !trial.error && (
          <Empty icon={FlaskConical} title="Edit the schema, then check it">
            A check registers nothing. Where a change breaks the contract, it gives a value that
            proves it.
          </Empty>
        )}
        {verdict?.is_compatible && (
          <Notice tone="good">Compatible. The registry would accept it.</Notice>
        )}
        {verdict?.is_compatible === false && (
          <Notice tone="bad">
            Not compatible, for {counted(verdict.messages?.length ?? 0, 'reason')}.
          </Notice>
        )}
        {verdict?.messages?.map((message) => (
          <Conflict key={message} message={message} />
        ))}
      </Card>
      {isConfirming && (
        <Confirm
          title="Register this version?"
          verb="Register"
          kind="primary"
          act={register}
          onClose={() => setConfirming(false)}
        >
          Within five seconds, it is the contract that new payloads are checked against.
        </Confirm>
      )}
    </div>
  );
}

function Conflict({ message }: { message: string }): VNode {
  const [, conflict, place, rule, reason = message, remedy, witness] = REASON.exec(message) ?? [];
  return (
    <article class="conflict">
      {rule && (
        <div class="row">
          <Badge tone="bad">{rule}</Badge>
          <code>{place}</code>
        </div>
      )}
      <p>
        {reason} <span class="faint">{conflict}</span>
      </p>
      {remedy && (
        <p>
          <b>Remedy</b> {remedy}
        </p>
      )}
      {witness && (
        <figure>
          <figcaption>Witness: one version accepts this value, and the other refuses it</figcaption>
          <pre>{highlighted(witness)}</pre>
        </figure>
      )}
    </article>
  );
}
