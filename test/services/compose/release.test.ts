import { readdirSync } from 'node:fs'
import { expect, test } from 'vitest'
import { labelled, releaseLabelled } from '../../../lib/services/compose/release.ts'
import { sandbox } from '../../support/sandbox.ts'

/** Like Docker 29, it lists an untagged image only with `--all`. */
const DOCKER = `#!/bin/sh
cd "\${0%/*}"
case "$*" in
  "image ls"*--all*) [ ! -f untagged ] || echo untagged ;;
  "image rm"*untagged) rm untagged ;;
esac`

test('an untagged image is removed', async () => {
  const box = sandbox()
  const { path } = box.at(box.dir).write({ docker: DOCKER, untagged: '' })
  await releaseLabelled(labelled({ PATH: `${path}:/bin` }, 'builder', 'a', { nonce: 'a' }))
  expect(readdirSync(path)).toEqual(['docker'])
})
