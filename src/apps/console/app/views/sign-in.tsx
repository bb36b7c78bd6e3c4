import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { useAction } from '../api/load.ts';
import type { Session } from '../session.ts';
import { Brand } from '../ui/brand.tsx';
import { Button, Form } from '../ui/controls.tsx';
import { Failure } from '../ui/states.tsx';

export function SignIn({ session }: { session: Session }): VNode {
  const input = useRef<HTMLInputElement>(null);
  const signIn = useAction((fields: FormData) =>
    session.signIn(String(fields.get('key')).trim(), fields.has('keep'))
  );
  useEffect(() => input.current?.focus(), []);
  return (
    <main class="sign-in">
      <Brand />
      <div class="card">
        <h1>Open the console</h1>
        <p>It shows only what your key may see.</p>
        <Form onSubmit={signIn.run}>
          <label>
            Key
            <input ref={input} type="password" name="key" autocomplete="off" required />
          </label>
          <label class="check">
            <input type="checkbox" name="keep" />
            Keep it until this tab closes
          </label>
          <Failure error={session.refusal} />
          <Button kind="primary" isBusy={signIn.isBusy}>
            Sign in
          </Button>
        </Form>
      </div>
      <small>
        On your own machine, <code>lakegate dev</code> prints the admin key.
      </small>
    </main>
  );
}
