import type { Command } from 'commander'

/**
 * Makes control, direction and invisible characters visible, so that a user's text cannot command a terminal, rearrange
 * a line or forge one. The escapes are valid in JSON too.
 */
export function plain(text: unknown): string {
  return String(text ?? '').replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) =>
    character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  )
}

/** Like `plain`, but keeps line breaks. Use it only where Keyturn wrote them, and not a user. */
export const plainLines = (text: string): string => text.split('\n').map(plain).join('\n')

export const json = (data: unknown): string => plainLines(JSON.stringify(data, null, 2))

/** Aligned columns under the keys of the first row. */
export function table(rows: object[]): string {
  const [first] = rows
  if (!first) return 'None.'
  const heads = Object.keys(first).map((key) => key.replace(/[A-Z]/g, ' $&').toUpperCase())
  const lines = [heads, ...rows.map((row) => Object.values(row).map(plain))]
  const widths = heads.map((_, column) => Math.max(...lines.map((line) => line[column]?.length ?? 0)))
  return lines
    .map((line) =>
      line
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n')
}

/** Prints `data` under `--json`, and else `text`. */
export function print(command: Command, data: unknown, text: string): void {
  console.log(command.optsWithGlobals().json ? json(data) : text)
}

/** Prints one page of a listing, and how to get the next. */
export function printPage(command: Command, page: { next: string | null }, rows: object[]): void {
  print(command, page, table(rows) + (page.next ? `\n\nFor the next page, add --after ${page.next}` : ''))
}

/** Prints an error with its private reason. That reveals nothing: an operator has the database and the secrets. */
export async function printFailure(command: Command, error: unknown): Promise<void> {
  const { Problem, toProblem } = await import('../plugins/platform/errors.ts')
  const { code, message, reason } = toProblem(error)
  const unforeseen = code === 'internal_error' && !(error instanceof Problem)
  const detail = unforeseen && error instanceof Error ? error.message : (reason ?? message)
  console.error(plainLines(detail))
  if (command.optsWithGlobals().json) console.log(json({ code: unforeseen ? 'failed' : code, detail }))
}
