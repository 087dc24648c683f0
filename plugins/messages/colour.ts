/** Colours here are `#rrggbb`. */
function channels(colour: string): number[] {
  return [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16))
}

function luminance(colour: string): number {
  const [red = 0, green = 0, blue = 0] = channels(colour)
    .map((channel) => channel / 255)
    .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4))
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue
}

/** The WCAG contrast ratio, from 1 to 21. Readable text needs at least 4.5. */
export function contrast(one: string, other: string): number {
  const ratio = (luminance(one) + 0.05) / (luminance(other) + 0.05)
  return Math.max(ratio, 1 / ratio)
}

/** Chooses black or white text. On every background, one of the two has a contrast of at least 4.5. */
export function textOn(background: string): string {
  return contrast(background, '#ffffff') >= contrast(background, '#000000') ? '#ffffff' : '#000000'
}

/** The colour, darkened or lightened just enough to be read on the background. */
export function readableOn(background: string, colour: string): string {
  const [limit = 0] = channels(textOn(background))
  for (let share = 0; share < 1; share += 0.05) {
    const mixed = channels(colour).map((channel) => Math.round(channel + (limit - channel) * share))
    const candidate = `#${mixed.map((channel) => channel.toString(16).padStart(2, '0')).join('')}`
    if (contrast(candidate, background) >= 5) return candidate
  }
  return textOn(background)
}
