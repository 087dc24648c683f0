/** Pages and their files cost next to nothing, and a browser would show the JSON of a 429 as it is. */
export const PAGE_ROUTE = { config: { access: 'public', coarseLimit: false }, schema: { hide: true } } as const
