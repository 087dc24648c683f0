import fc from 'fast-check'
import t from 'tap'
import { BUILT_IN_LOCALES } from '../../plugins/messages/built-in.ts'
import { matchLocale } from '../../plugins/messages/locale-matching.ts'

function expect(t, locales, cases) {
  const found = Object.keys(cases).map((preferences) => [preferences, matchLocale(preferences, locales)])
  t.strictSame(Object.fromEntries(found), cases)
}

t.test('a tag or an Accept-Language list finds the nearest language', async (t) => {
  expect(t, BUILT_IN_LOCALES, {
    pt: 'pt-BR',
    'pt-PT': 'pt-BR',
    PT_br: 'pt-BR',
    zh: 'zh-CN',
    'zh-Hans': 'zh-CN',
    'zh-Hans-SG': 'zh-CN',
    'zh-TW': 'zh-CN',
    'zh-TW,en;q=0.5': 'en',
    'zh-TW,zh;q=0.9,en;q=0.8': 'zh-CN',
    'de-AT': 'de',
    'de-CH-1996': 'de',
    'de-AT,en': 'de',
    'es-419': 'es',
    'en;q=0.2, fr ; Q=0.9, de;q=0.5': 'fr',
    'nl,fr;q=0.001': 'fr',
    'de;q=0': undefined,
    'de-AT,de;q=0,fr;q=0.1': 'fr',
    '*': undefined,
    '*,fr;q=0.5': 'fr',
    und: undefined,
    nl: undefined,
    '': undefined,
    ';;,=,-,../en,__proto__,constructor,de;q=x,de;q=9,es': 'es',
  })
})

t.test('an added region or script is preferred where it fits', async (t) => {
  expect(t, [...BUILT_IN_LOCALES, 'pt-PT', 'zh-TW', 'de-CH'], {
    pt: 'pt-BR',
    'pt-PT': 'pt-PT',
    'zh-HK': 'zh-TW',
    'zh-Hant': 'zh-TW',
    zh: 'zh-CN',
    'de-AT': 'de',
    'de-CH': 'de-CH',
  })
})

t.test('only the start of a long header is read, and no text makes matching throw', async (t) => {
  t.equal(matchLocale(`fr;q=0.5,${'nl,'.repeat(100_000)}de`, BUILT_IN_LOCALES), 'fr')
  t.equal(matchLocale(`${' '.repeat(254)}frr`, BUILT_IN_LOCALES), undefined, 'a tag is never cut in two')
  const header = fc.oneof(fc.string({ unit: 'binary' }), fc.stringMatching(/^[a-fnrs_,;=q01.*-]{0,30}$/))
  fc.assert(
    fc.property(header, (text) => [undefined, ...BUILT_IN_LOCALES].includes(matchLocale(text, BUILT_IN_LOCALES))),
  )
})
