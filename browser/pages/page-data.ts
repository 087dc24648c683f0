// What the server hands to the views in browser/pages. Both programs read this file, so it holds only types.

/** Embedded in the page, so that the browser hydrates from the very data that the server rendered. */
export interface PageData {
  /** The view's own props, from its route. */
  props: object
  locale: string
  /** The languages on offer, each with its name in that language. */
  languages: Record<string, string>
  messages: Record<string, string>
  productName: string
  publicUrl: string
  /** The path under which the pages are served, such as `/ui`. */
  path: string
  registrationEnabled: boolean
  /** Already checked against the allowed origins. */
  returnTo?: string
  /** The query parameters that links between pages keep. */
  carried: Record<string, string>
}

export interface PageDocument {
  /** The folder in browser/pages whose index.tsx exports the view. */
  view: string
  /** A message id. */
  title: string
  data: PageData
  /** The inline style sheet, which the Content Security Policy allows by its hash. */
  theme: string
  logoUrl?: string
  brandColor: string
  onBrandColor: string
}

/** The exports of dist/browser/render.js. */
export interface Renderer {
  render(document: PageDocument): string
  /** The names of the files in dist/browser/assets. */
  assets: string[]
}
