/*! Includes uqr: MIT License, Copyright (c) Project Nayuki, Copyright (c) 2023 Anthony Fu */
import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import { encode } from 'uqr'

/** Drawn in the browser, since the text holds a secret. */
export function QrCode({ text, label }: { text: string; label: string }): VNode {
  // The standard asks for a margin of four modules, which matters on a dark page.
  const { size, data } = useMemo(() => encode(text, { ecc: 'M', border: 4 }), [text])
  const squares = data.flatMap((row, y) => row.map((dark, x) => (dark ? `M${x} ${y}h1v1h-1z` : '')))
  return (
    <svg class="qr" role="img" aria-label={label} viewBox={`0 0 ${size} ${size}`}>
      <path d={squares.join('')} />
    </svg>
  )
}
