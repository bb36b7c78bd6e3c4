import type { ComponentChildren, VNode } from 'preact';
import { RIGHTS, type Right } from '../../../../../operations/access/caller.ts';
import type { Key } from '../../../../../operations/access/requests.ts';
import { at, get, send, withQuery } from '../../api/client.ts';
import { useAction, useLoad } from '../../api/load.ts';
import type { Page } from '../../api/pages.ts';
import { useCaller } from '../../session.ts';
import { Button, Dialog, Form } from '../../ui/controls.tsx';
import { Notice } from '../../ui/layout.tsx';
import { Failure, Loading } from '../../ui/states.tsx';
import { useIssue } from './new-secrets.tsx';

const ALLOWS: Record<Right, string> = {
  write: 'Send payloads and files',
  read: 'Read what is stored, quarantine included',
  contracts: 'Register and delete schemas',
  admin: 'All of these, replay, and keys',
};

const OVERLAPS = { 0: 'At once', 3600: 'In an hour', 86400: 'In a day', 604800: 'In a week' };

interface Events {
  onChanged(): void;
  onClose(): void;
}

interface KeyDialogProps extends Events {
  readonly title: string;
  readonly verb: string;
  readonly children: ComponentChildren;
  act(fields: FormData): Promise<unknown>;
}

/** Asks and acts. A request that is on its way cannot be recalled, so then it offers no way out. */
function KeyDialog({ title, verb, act, children, onChanged, onClose }: KeyDialogProps): VNode {
  const change = useAction(async (fields: FormData) => {
    await act(fields);
    onChanged();
    onClose();
  });
  return (
    <Dialog title={title} isLocked={change.isBusy} onClose={onClose}>
      <Form onSubmit={change.run}>
        <div class="fields">{children}</div>
        <Failure error={change.error} />
        <footer>
          <Button isDisabled={change.isBusy} onClick={onClose}>
            Cancel
          </Button>
          <Button kind={verb === 'Revoke' ? 'danger' : 'primary'} isBusy={change.isBusy}>
            {verb}
          </Button>
        </footer>
      </Form>
    </Dialog>
  );
}

export function CreateKey(events: Events): VNode {
  const own = useCaller().streams.join(', ');
  const issue = useIssue();
  const create = (fields: FormData): Promise<void> =>
    issue('/keys', {
      name: fields.get('name'),
      streams: String(fields.get('streams')).match(/[^\s,;]+/g),
      rights: fields.getAll('rights'),
      origins: String(fields.get('origins')).match(/[^\s,;]+/g),
      expiresAt: fields.get('expiresAt') || undefined,
      rateLimit: fields.get('rateLimit') ? Number(fields.get('rateLimit')) : undefined,
    });
  return (
    <KeyDialog title="New key" verb="Create" act={create} {...events}>
      <label>
        Name
        <input
          name="name"
          required
          maxLength={64}
          autocomplete="off"
          placeholder="checkout-service"
        />
      </label>
      <label>
        Streams
        <input
          name="streams"
          required
          autocomplete="off"
          placeholder={own === '*' ? 'shop/*, stripe/invoice.paid' : own}
        />
      </label>
      <fieldset>
        <legend>Rights</legend>
        {RIGHTS.map((right) => (
          <label key={right} class="check">
            <input type="checkbox" name="rights" value={right} defaultChecked={right === 'write'} />
            {right}
            <small>{ALLOWS[right]}</small>
          </label>
        ))}
      </fieldset>
      <label>
        Origins (optional)
        <input name="origins" autocomplete="off" placeholder="https://www.example.com" />
        <small>
          With origins, the key is safe to publish: it only sends Segment's calls from those pages.
        </small>
      </label>
      <label>
        Requests a minute (optional)
        <input type="number" name="rateLimit" min={1} />
      </label>
      <label>
        Expires (optional)
        <input type="date" name="expiresAt" />
      </label>
    </KeyDialog>
  );
}

export function RotateKey({ of, ...events }: Events & { of: Key }): VNode {
  const issue = useIssue();
  const rotate = (fields: FormData): Promise<void> =>
    issue(at`/keys/${of.id}/rotate`, { overlapSeconds: Number(fields.get('overlap')) });
  return (
    <KeyDialog title={`Rotate ${of.name}`} verb="Rotate" act={rotate} {...events}>
      <label>
        The old secret stops working
        <select name="overlap">
          {Object.entries(OVERLAPS).map(([seconds, title]) => (
            <option key={seconds} value={seconds}>
              {title}
            </option>
          ))}
        </select>
      </label>
    </KeyDialog>
  );
}

export function RevokeKey({ of, ...events }: Events & { of: Key }): VNode {
  const issued = useLoad(of.id, async (signal) => {
    if (!of.rights.includes('admin')) return [];
    return (await get<Page<Key>>(at`/keys/${of.id}/issued`, signal)).items;
  });
  const revoke = (fields: FormData): Promise<unknown> =>
    send('DELETE', withQuery(at`/keys/${of.id}`, { cascade: fields.has('cascade') }));
  return (
    <KeyDialog title={`Revoke ${of.name}?`} verb="Revoke" act={revoke} {...events}>
      <p>It stops working everywhere within 15 seconds. This cannot be undone.</p>
      {issued.isBusy && <Loading />}
      <Failure error={issued.error} retry={issued.reload} />
      {issued.value?.[0] && (
        <>
          <Notice tone="warn">
            It made or rotated these keys, directly or through others. Whoever had it may know their
            secrets.
          </Notice>
          <ul>
            {issued.value.map(({ id, name }) => (
              <li key={id}>
                {name} <small class="mono">{id}</small>
              </li>
            ))}
          </ul>
          <label class="check">
            <input type="checkbox" name="cascade" />
            Revoke these too
          </label>
        </>
      )}
    </KeyDialog>
  );
}
