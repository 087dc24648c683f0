import { createRequire } from 'node:module'

// package.json is found by the package's own name, which works both from the source and from dist.
export const VERSION: string = createRequire(import.meta.url)('keyturn/package.json').version
