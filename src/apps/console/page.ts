import { LakegateError } from '../../base/errors/error.ts';
import { sha256 } from '../../lake/digest.ts';
import { script, style } from './app/main.tsx?browser';

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" fill="#0b7a85"/><path d="M10 18v-5a6 6 0 0 1 12 0v5M6 24q2.5-3 5 0t5 0 5 0 5 0" fill="none" stroke="#fff" stroke-width="2.5" stroke-linecap="round"/></svg>`;

/** No Trusted Types policy exists, so the browser refuses to turn any string into markup. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  'font-src data:',
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

const assets = new Map<string, { text: string; type: string }>();

/** The name holds a hash of the text, so a browser may keep the file for good. */
function publish(text: string, extension: string, type: string): string {
  const name = `${sha256(text).slice(0, 16)}.${extension}`;
  assets.set(name, { text, type });
  return `/console?asset=${name}`;
}

const PAGE = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Lakegate</title>
<link rel="icon" href="${publish(ICON, 'svg', 'image/svg+xml')}">
<link rel="stylesheet" href="${publish(style, 'css', 'text/css')}">
<script type="module" src="${publish(script, 'js', 'text/javascript')}"></script>
</head>
<body><noscript>The console needs JavaScript.</noscript></body>
</html>
`;

export function consoleFile(name: string | undefined): Response {
  const file = name === undefined ? { text: PAGE, type: 'text/html' } : assets.get(name);
  if (file === undefined) throw new LakegateError('not_found', 'The console has no such file.');
  return new Response(file.text, {
    headers: {
      'content-type': `${file.type}; charset=utf-8`,
      'cache-control': name === undefined ? 'no-store' : 'public, max-age=31536000, immutable',
      'content-security-policy': POLICY,
      'cross-origin-opener-policy': 'same-origin',
      'referrer-policy': 'no-referrer',
      'x-content-type-options': 'nosniff',
    },
  });
}
