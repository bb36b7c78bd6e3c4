/** What the Worker needs of the runtime. wrangler.toml states the same for a deployment. */
export const COMPATIBILITY_DATE = '2026-04-26';
export const COMPATIBILITY_FLAGS = ['nodejs_compat', 'global_fetch_strictly_public'];

/** The names that a project's two files may have. The first that exists is read. */
export const CONFIG_FILES = ['lakegate.yaml', 'lakegate.yml', 'lakegate.json'];
export const WRANGLER_FILES = ['wrangler.json', 'wrangler.jsonc', 'wrangler.toml'];
