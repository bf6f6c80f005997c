import type { Scope } from '../ownership/scope.ts'
import type { Publisher } from './publisher.ts'
import type { PlacedPlan } from './service-set.ts'

export class SocketWatch {
  readonly parts: [Scope, Publisher]

  constructor(scope: Scope, publisher: Publisher) {
    this.parts = [scope, publisher]
  }

  async during(_: PlacedPlan, start: () => Promise<void>): Promise<void> {
    await start()
  }
}
