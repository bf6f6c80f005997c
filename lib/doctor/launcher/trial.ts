import { Secrets } from '../../errors/secrets.ts'
import { once } from 'node:events'
import { closeSync, openSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { HarnessError } from '../../errors/error.ts'
import { newNonce } from '../../home/nonce.ts'
import type { Launch, Scope } from '../../ownership/scope.ts'
import { acceptingAddress } from '../../ports/probe.ts'
import { endingOf } from '../../process/ending.ts'
import { makeFifo, openPipe } from '../../process/fifo.ts'
import { until } from '../../process/until.ts'
import { LogFile } from '../../services/log-file.ts'
import { Output } from '../../services/output.ts'
import { eventsIn, type ReadyEvent } from '../../services/ready/event.ts'

/** Seconds in which a backend must end once its stdin has closed. */
export const EXIT_TIMEOUT = 3

export interface Backend {
  name: string
  launch: Launch
  event: string
  port?: number
  /** Seconds to wait for the event. */
  timeout: number
  /** Masked in its output, as its tokens are. */
  secrets: (string | undefined)[]
}

export interface Trial {
  event: ReadyEvent
  /** Whether its port accepted a connection the moment that the event was read. */
  accepted: boolean
  /** Whether all its processes ended when its stdin closed. */
  exited: boolean
}

/** Runs a backend once, from its start to its stdin's end. Throws if it never reports ready. */
export async function runTrial(scope: Scope, backend: Backend, patience: number = EXIT_TIMEOUT): Promise<Trial> {
  const { name, launch, port, timeout } = backend
  const secrets = new Secrets()
  secrets.add(backend.secrets)
  const group = `launcher-${newNonce()}`
  const path = (extension: string): string => join(scope.dir, `${group}.${extension}`)
  const lifeline = makeFifo(path('in'))
  const stdin = openSync(path('in'), 'r')
  const { reader, writer } = openPipe(scope.dir)
  const output = new Output(reader, new LogFile(path('log')), secrets)
  const child = scope.spawn(group, launch, [stdin, writer, writer])
  closeSync(stdin)
  closeSync(writer)

  const announced = new Promise<ReadyEvent>((resolve) => {
    output.watcher = (...texts) => {
      for (const event of eventsIn(texts, backend.event)) {
        if (typeof event.token === 'string') secrets.add([event.token])
        resolve(event)
      }
    }
  })
  const died = once(child, 'exit').then(async ([code, signal]) => {
    await output.drain()
    return `${endingOf(code, signal)} before its ${backend.event} event`
  })
  const late = setTimeout(timeout * 1000, `printed no ${backend.event} event within ${timeout}s`, { ref: false })
  try {
    const event = await Promise.race([announced, died, late])
    const accepted = port === undefined || (await acceptingAddress(port)) !== undefined
    closeSync(lifeline)
    if (typeof event === 'string') {
      const hint = `Have it print and flush {"event":"${backend.event}","seed":…,"token":…} once it is listening`
      throw new HarnessError({ code: 'not-ready', message: `${name} ${event}`, hint, detail: output.tail() })
    }
    const exited = await until(async () => (await scope.members(group)).length === 0, { timeout: patience })
    return { event, accepted, exited: exited ?? false }
  } finally {
    await scope.end([group])
    reader.destroy()
  }
}
