import { escapeHtml } from '../plugins/messages/html.ts'

export interface Comparison {
  title: string
  ours: number
  theirs: number
}

const [WIDTH, LEFT, LONGEST, ROW] = [720, 260, 380, 58]
const SERIES = [
  ['ours', 'Keyturn', '#4f46e5'],
  ['theirs', 'Better Auth, with the same hash', '#9ca3af'],
] as const

/** A pair of bars for each measure. The units differ, so each pair has its own scale, from zero. */
export function chart(comparisons: Comparison[]): string {
  const legend = SERIES.map(
    ([, name, fill], index) =>
      `<rect x="${LEFT + index * 100}" y="14" width="12" height="12" fill="${fill}"/><text x="${LEFT + index * 100 + 18}" y="25">${name}</text>`,
  )
  const rows = comparisons.flatMap((comparison, row) => {
    const y = 48 + row * ROW
    const bars = SERIES.map(([side, , fill], index) => {
      const length = Math.max(
        1,
        Math.round((LONGEST * comparison[side]) / Math.max(comparison.ours, comparison.theirs)),
      )
      const label = Math.round(comparison[side]).toLocaleString('en-US')
      return `<rect x="${LEFT}" y="${y + index * 22}" width="${length}" height="18" fill="${fill}"/><text x="${LEFT + length + 6}" y="${y + index * 22 + 14}">${label}</text>`
    })
    return [`<text x="${LEFT - 12}" y="${y + 25}" text-anchor="end">${escapeHtml(comparison.title)}</text>`, ...bars]
  })
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${48 + comparisons.length * ROW}" font-family="sans-serif" font-size="13" fill="#1c1f26">
<title>Keyturn beside Better Auth</title>
<rect width="100%" height="100%" fill="#fff"/>
${[...legend, ...rows].join('\n')}
</svg>
`
}
