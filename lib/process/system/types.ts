/** A pid alone may have been reused; with its start time it names one process. */
export interface ProcessId {
  pid: number
  /** Comparable within one boot. The unit is the system's own. */
  started: number
}

export interface ProcessEntry extends ProcessId {
  parent: number
  group: number
}

/** The latest pid that the kernel has handed out, and how many processes and threads it has made since its boot. */
export interface Checkpoint {
  pid: number
  forks: number
}

export interface Listener {
  pid: number
  port: number
}

/** A TCP socket that listens on its `port`, or is connected from it to `peer`, a port on the loopback address. */
export interface TcpSocket extends Listener {
  peer?: number
}

/**
 * All that harness asks of the operating system. Zombies count as gone. A question that may run a tool is
 * asynchronous, and is answered with `undefined` if that tool fails: unknown is never the same as none.
 */
export interface System {
  /** Names this machine across its boots. Empty if unknown. */
  machine(): string
  /** Names this boot of this kernel. Empty if unknown. */
  boot(): string
  namespace(kind: 'pid' | 'net'): string
  /** Names a process that is known to exist, such as a child not yet reaped. */
  identify(pid: number): ProcessId
  /** Whether the process that now has this pid is the one that `id` names. */
  isSame(entry: ProcessId, id: ProcessId): boolean
  /** False proves that the process has ended. True may be a zombie, or another process with its pid. */
  mayBeRunning(id: ProcessId): boolean
  /** Notes the present, so that a later listing can pass over what is older. */
  checkpoint(): Checkpoint | undefined
  /** Every process, or at least those that started since both `ancestor` and the checkpoint. */
  processes(ancestor?: ProcessId, since?: Checkpoint): Promise<ProcessEntry[] | undefined>
  /** Those of `ids` that still run. */
  running<T extends ProcessId>(ids: T[]): Promise<T[] | undefined>
  /** The value of an environment variable in each listed process that shows it. An argument may pass for one. */
  variables(entries: ProcessEntry[], name: string): Map<number, string>
  /** Each process's soft limit on file locks, where the system shows it and it is not unlimited. */
  lockLimits(pids: number[]): Map<number, number>
  /** The path that each process has open at a descriptor, where it shows that. */
  descriptors(entries: ProcessEntry[], descriptor: number): Promise<Map<number, string>>
  commands(pids: number[]): Promise<Map<number, string> | undefined>
  /** The TCP ports that these processes listen on. With `only` one port, the answer may stop at its first listener. */
  listeners(pids: number[], only?: number): Promise<Listener[] | undefined>
  /** A quick look, which may miss, for the pid of a listener on `port` in the group of `leader`. */
  listenerInGroup(leader: number, port: number): Promise<number | undefined>
  /** These processes' listeners and open loopback connections. It may miss some, so it proves no absence. */
  sockets(pids: number[]): Promise<TcpSocket[]>
  /** Changes whenever any program connects or begins to listen. It is cheap to ask, where the system tells at all. */
  socketActivity(): string | undefined
  /** Whether any of these processes has privileges that keep `listeners` from seeing into it. */
  hidesSockets(pids: number[]): Promise<boolean>
  /** The seconds of CPU time that each process has used. */
  cpuTimes(pids: number[]): Promise<Map<number, number>>
  /** The seconds since a listed process started. */
  ageOf(entry: ProcessEntry): number
  /** Each process's memory, in bytes. */
  memory(pids: number[]): Promise<Map<number, number>>
}
