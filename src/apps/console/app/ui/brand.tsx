import type { VNode } from 'preact';

export function Brand(): VNode {
  const icon = document.querySelector<HTMLLinkElement>('link[rel=icon]')?.href;
  return (
    <div class="brand">
      <img src={icon} alt="" width={26} height={26} />
      Lakegate
    </div>
  );
}
