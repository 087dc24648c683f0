import { type Ledger, type Phase, PROMISES } from './users/ledger.ts'

type Row = (string | number)[]

const MAX_LISTED = 20

function table(head: Row, rows: Row[]): string {
  return [head, head.map(() => '---'), ...rows].map((row) => `| ${row.join(' | ')} |`).join('\n')
}

function phaseRow({ name, times, milliseconds, failures, recoveries }: Phase): Row {
  const p99 = milliseconds.toSorted((a, b) => a - b)[Math.floor(milliseconds.length * 0.99)] ?? 0
  const failed = [...failures].map(([status, count]) => `${count} × ${status || 'no answer'}`).join(', ')
  const recovery = recoveries.length > 0 ? Math.max(...recoveries) : ''
  return [name, times, milliseconds.length, failed || 0, Math.round(p99), recovery]
}

/** In Markdown. */
export function report(ledgers: Ledger[]): string {
  const titles = ledgers.map(({ title }) => title)
  const counted = [...new Set(ledgers.flatMap(({ counts }) => [...counts.keys()]))].sort()
  return [
    ...ledgers.map(({ title, phases }) =>
      table(
        [title, 'Times', 'Requests', 'Failed', 'p99, ms', 'Slowest recovery, ms'],
        [...phases.values()].map(phaseRow),
      ),
    ),
    table(
      ['Ledger', ...titles],
      counted.map((what) => [what, ...ledgers.map(({ counts }) => counts.get(what) ?? '')]),
    ),
    table(
      ['Breaches', ...titles],
      Object.entries(PROMISES).map(([key, label]) => [
        label,
        ...ledgers.map(({ breaches }) => breaches.filter(({ broken }) => broken === key).length),
      ]),
    ),
    ...ledgers.map(({ title, breaches }) =>
      [...new Set(breaches.map(({ message }) => `- ${title}: ${message}`))].slice(0, MAX_LISTED).join('\n'),
    ),
  ]
    .filter(Boolean)
    .join('\n\n')
}
