/** A process's name for people. Arguments can hold secrets, so it has at most a script's path after the program. */
export function processName(command: string, pid: number): string {
  return `${/^\S*( [\w./][\w./-]*(?!\S))?/.exec(command)?.[0].slice(0, 120)} (pid ${pid})`
}
