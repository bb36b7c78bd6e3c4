import { type ComponentChildren, createContext, type VNode } from 'preact';
import { useContext, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { IssuedKey } from '../../../../../operations/access/requests.ts';
import { send } from '../../api/client.ts';
import { Button, Dialog } from '../../ui/controls.tsx';
import { Notice } from '../../ui/layout.tsx';
import { Copyable } from '../../ui/values.tsx';

/** Posts a request whose answer has a secret, and sees to it that the secret is shown. */
type Issue = (path: string, body: object) => Promise<void>;

const IssueContext = createContext<Issue | undefined>(undefined);

export const useIssue = (): Issue => useContext(IssueContext) as Issue;

interface Props {
  readonly children: ComponentChildren;
  onIssued(issued: IssuedKey): void;
}

/** The gateway tells a secret once, so it is held here, above the views and the sign-in. */
export function NewSecrets({ onIssued, children }: Props): VNode {
  const [awaited, setAwaited] = useState(0);
  const [unread, setUnread] = useState<readonly IssuedKey[]>([]);
  const issue: Issue = async (path, body) => {
    setAwaited((count) => count + 1);
    try {
      const issued = await send<IssuedKey>('POST', path, body);
      setUnread((others) => [...others, issued]);
      onIssued(issued);
    } finally {
      setAwaited((count) => count - 1);
    }
  };
  const isAtStake = awaited + unread.length > 0;
  useLayoutEffect(() => {
    const askFirst = (event: Event): void => event.preventDefault();
    if (isAtStake) addEventListener('beforeunload', askFirst);
    return () => removeEventListener('beforeunload', askFirst);
  }, [isAtStake]);
  const [first] = unread;
  const done = (): void => setUnread((all) => all.filter((each) => each !== first));
  return (
    <IssueContext.Provider value={issue}>
      {children}
      {first && <Secret key={first.key} of={first} onDone={done} />}
    </IssueContext.Provider>
  );
}

function Secret({ of, onDone }: { of: IssuedKey; onDone(): void }): VNode {
  // The focus is on no button, so that one Enter too many does nothing.
  const secret = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => secret.current?.focus(), []);
  return (
    <Dialog title={`The secret of ${of.name}`} isLocked onClose={onDone}>
      <Notice tone="warn">Copy the secret now. It is never shown again.</Notice>
      <div ref={secret} class="secret" tabIndex={-1}>
        <Copyable text={of.key} label="the secret" />
      </div>
      <footer>
        <Button kind="primary" onClick={onDone}>
          Done
        </Button>
      </footer>
    </Dialog>
  );
}
