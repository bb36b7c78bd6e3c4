/**
 * For a body that can break off after its status has gone out. Only its Content-Length tells that to
 * the caller, and compression would drop that: Cloudflare heeds `no-transform`, Miniflare `identity`.
 */
export const DOWNLOAD_HEADERS = {
  'cache-control': 'private, no-store, no-transform',
  'content-encoding': 'identity',
  'x-content-type-options': 'nosniff',
} as const;
