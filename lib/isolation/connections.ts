import type { Owner } from '../ownership/owner.ts'
import { processName } from '../process/name.ts'
import { system } from '../process/system/system.ts'
import type { SocketFinding } from './finding.ts'
import { PortJudge, type Client } from './judge.ts'
import type { OwnSocket } from './sampler.ts'

/** harness itself checks the health of any worktree's services. What it runs under `-C` is meant for that worktree. */
const HARNESS = /^\S*node .*bin\/harness( |$)/
const HARNESS_ELSEWHERE = /^\S*node .*bin\/harness -C/

/** Picks out the connections that an owner's processes make to servers other than their own, and has each judged once. */
export class Connections {
  readonly #judge: PortJudge
  readonly #clientOf: (group: string) => Client | undefined
  /** A server may stop listening and keep its connections, so a port that was its own is remembered. */
  readonly #listened = new Set<number>()
  /** By process and port, while they last. */
  #judged = new Set<string>()

  constructor(owner: Owner, clientOf: (group: string) => Client | undefined) {
    this.#judge = new PortJudge(owner)
    this.#clientOf = clientOf
  }

  /** The findings among those that are new since the last look. */
  async judge(sockets: OwnSocket[]): Promise<SocketFinding[]> {
    for (const { port, peer } of sockets) if (!peer) this.#listened.add(port)
    const ownEnds = new Set(sockets.map(({ port }) => port))
    const earlier = this.#judged
    this.#judged = new Set()
    const fresh = sockets.flatMap(({ pid, port, peer, group, lineage }) => {
      // One from a port that it listens on was accepted, and one to such a port is to its own server.
      if (!peer || !group || this.#listened.has(port) || this.#listened.has(peer) || ownEnds.has(peer)) return []
      const key = `${pid} ${peer}`
      const isNew = !earlier.has(key) && !this.#judged.has(key)
      this.#judged.add(key)
      const client = isNew && this.#clientOf(group)
      return client ? { pid, port: peer, client, lineage } : []
    })
    // The names are read first, since a process may be about to end.
    const commands = await system.commands(fresh.flatMap(({ lineage }) => lineage.map(({ pid }) => pid)))
    const findings: SocketFinding[] = []
    for (const { pid, port, client, lineage } of fresh) {
      const [command = '', ...above] = lineage.map((one) => commands?.get(one.pid) || one.command || '')
      if (HARNESS.test(command) || above.some((line) => HARNESS_ELSEWHERE.test(line))) continue
      const judgement = await this.#judge.of(port, client)
      if (!judgement) continue
      const { server, ...rest } = judgement
      const from = processName(command || 'a process', pid)
      const message = `${client.name} connected from ${from} to port ${port}, ${server}`
      findings.push({ service: client.name, pid, kind: 'connection', port, message, ...rest })
    }
    return findings
  }
}
