export const joined = (...parts) => parts.filter(Boolean).join(' · ')

export function bytes(count) {
  if (!count) return ''
  return count < 2 ** 30 ? `${Math.round(count / 2 ** 20)} MB` : `${(count / 2 ** 30).toFixed(1)} GB`
}

/** `12s`, `5m`, `2h` or `3d`. */
export function since(time) {
  const seconds = Math.max(0, (Date.now() - new Date(time)) / 1000)
  const [size, unit] = [
    [86_400, 'd'],
    [3600, 'h'],
    [60, 'm'],
  ].find(([least]) => seconds >= least) ?? [1, 's']
  return `${Math.floor(seconds / size)}${unit}`
}

export function verdictOf(tests) {
  if (!tests) return 'none yet'
  const { verdict, passed, failed, stale } = tests
  if (stale) return 'out of date'
  if (verdict === 'timeout') return 'timed out'
  const count = verdict === 'passed' ? passed : failed
  return count ? `${count.toLocaleString('en')} ${verdict}` : verdict
}
