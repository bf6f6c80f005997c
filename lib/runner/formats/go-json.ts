const OUTPUT_EVENT =
  /^\{(?:"Time":"[^"]*",)?"Action":"output","Package":"([^"]+)",.*?"Output":("(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[\da-f]{4})*")/gmu

/** `go test -json` wraps what `-v` prints in events, and mixes those of its packages. This unwraps them. */
export function* outputEventsIn(text: string): Generator<{ label: string; text: string }> {
  if (!text.includes('"Action":"output"')) return
  for (const [, label = '', output = ''] of text.matchAll(OUTPUT_EVENT)) yield { label, text: JSON.parse(output) }
}
