import { mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { availableParallelism, cpus, tmpdir } from 'node:os'
import { join } from 'node:path'
import { installPacked } from '../support/packed.ts'
import { playground } from '../support/playground.ts'

// npm run bench [-- NAME…] measures the files in rows/, each in a playground on the packed install.
const asked = process.argv.slice(2)
const files = readdirSync(join(__dirname, 'rows')).filter(
  (file) => asked.length === 0 || asked.includes(file.slice(0, -3)),
)
const print = (cells) => console.log(`| ${cells.join(' | ')} |`)

// It would add 30 ms to every Node start, on both sides of every ratio.
delete process.env.NODE_EXTRA_CA_CERTS
const installDir = mkdtempSync(join(tmpdir(), 'harness-bench-'))
try {
  const packageDir = await installPacked(installDir)
  console.log(`Node ${process.version}, ${process.platform}, ${availableParallelism()} cores of ${cpus()[0].model}\n`)
  print(['what', 'harness', 'beside', 'ratio', 'goal'])
  print(Array(5).fill('---'))
  for (const file of files) {
    const box = playground(packageDir)
    // For the rows that run harness in this process.
    process.env.HARNESS_HOME = box.home
    try {
      const { measure } = await import(join(__dirname, 'rows', file))
      for await (const cells of measure(box)) print(cells)
    } finally {
      await box.close()
    }
  }
} finally {
  rmSync(installDir, { recursive: true, force: true })
}
