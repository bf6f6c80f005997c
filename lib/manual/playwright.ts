import { existsSync, symlinkSync } from 'node:fs'
import { createRequire } from 'node:module'
import { basename, dirname, join } from 'node:path'
import type { BrowserType } from '@playwright/test'
import { execa } from 'execa'
import { onPath } from '../browser/on-path.ts'
import { HarnessError } from '../errors/error.ts'
import { unless } from '../errors/expected.ts'
import { entriesOf, privateDir } from '../home/paths.ts'

const PACKAGES = ['@playwright/test', 'playwright', 'playwright-core']

/** The project's own Playwright. With `video`, it is sure to have an ffmpeg. `scratch` is a folder to use for that. */
export async function loadChromium(root: string, scratch: string, video: boolean): Promise<BrowserType> {
  const load = createRequire(join(root, 'package.json'))
  // In a monorepo it may be a dependency of the package that the user is in.
  const paths = [process.cwd(), root]
  const [main] = PACKAGES.flatMap((name) => unless(['MODULE_NOT_FOUND'], () => load.resolve(name, { paths })) ?? [])
  if (!main) {
    throw new HarnessError({
      code: 'no-playwright',
      message: "A manual session's browser needs Playwright, which this project doesn't have",
      hint: 'Use your own browser with --no-browser, or run npm install --save-dev @playwright/test',
    })
  }
  const browsers = video && (await browsersWithFfmpeg(join(dirname(main), 'cli.js'), scratch))
  const { env } = process
  // Playwright reads this variable once, as it loads. The stack and the tester's commands must not inherit it.
  if (browsers) process.env = { ...env, PLAYWRIGHT_BROWSERS_PATH: browsers }
  try {
    return (load(main) as { chromium: BrowserType }).chromium
  } finally {
    process.env = env
  }
}

/**
 * Playwright looks for ffmpeg only among its browsers. If it has none, this makes a stand-in for that folder, of
 * links to what is in it and to the ffmpeg on PATH.
 */
async function browsersWithFfmpeg(cli: string, scratch: string): Promise<string | undefined> {
  const { stdout } = await execa(process.execPath, [cli, 'install', '--dry-run', 'ffmpeg'])
  const own = /Install location: +(.*\/ffmpeg[^/\n]*)$/m.exec(stdout)?.[1]
  const file = process.platform === 'darwin' ? 'ffmpeg-mac' : 'ffmpeg-linux'
  if (own && existsSync(join(own, file))) return undefined
  const ffmpeg = onPath(['ffmpeg'])
  if (!own || !ffmpeg || !(await execa(ffmpeg, ['-encoders'], { reject: false })).stdout.includes('libvpx')) {
    throw new HarnessError({
      code: 'no-ffmpeg',
      message: "--video needs Playwright's ffmpeg, or one on PATH that can write WebM",
      hint: "Install your system's ffmpeg package, or run npx playwright install ffmpeg",
    })
  }
  const browsers = join(scratch, 'browsers')
  symlinkSync(ffmpeg, join(privateDir(browsers, basename(own)), file))
  for (const entry of entriesOf(dirname(own))) if (entry !== own) symlinkSync(entry, join(browsers, basename(entry)))
  return browsers
}
