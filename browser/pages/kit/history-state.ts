import { useEffect, useState } from 'preact/hooks'

/** State that belongs to this entry of the tab's history, so that a reload or Back shows the same screen. */
export function useHistoryState<Value>(): [Value | undefined, (value?: Value) => void] {
  const [value, setValue] = useState<Value | undefined>(undefined)
  useEffect(() => setValue(history.state ?? undefined), [])
  return [
    value,
    (next) => {
      history.replaceState(next, '')
      setValue(next)
    },
  ]
}
