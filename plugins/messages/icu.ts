import { IntlMessageFormat } from 'intl-messageformat'

type Elements = ReturnType<IntlMessageFormat['getAst']>

/** The parser's numbers for the kinds of element. */
const ELEMENT = { literal: 0, date: 3, time: 4 }

/** Messages are plain text, so `<` has no meaning in them. */
export function compile(message: string, locale: string): IntlMessageFormat {
  return new IntlMessageFormat(message, locale, undefined, { ignoreTag: true })
}

function flatten(elements: Elements): Elements {
  return elements.flatMap((element) => [
    element,
    ...('options' in element ? Object.values(element.options).flatMap(({ value }) => flatten(value)) : []),
  ])
}

/** The parameters of a message, and whether each is formatted as a date. Throws if the message is not valid ICU. */
export function parametersOf(message: string, locale: string): Map<string, { isDate: boolean }> {
  const compiled = compile(message, locale)
  const parameters = new Map<string, { isDate: boolean }>()
  for (const element of flatten(compiled.getAst())) {
    if (element.type === ELEMENT.literal || !('value' in element)) continue
    const isDate = element.type === ELEMENT.date || element.type === ELEMENT.time
    if (isDate || !parameters.has(element.value)) parameters.set(element.value, { isDate })
  }
  // Some faults, such as a currency format with no currency, show only when the message is formatted.
  compiled.format(Object.fromEntries([...parameters.keys()].map((name) => [name, 1])))
  return parameters
}
