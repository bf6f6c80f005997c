import { readdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import type { BrowserContext, Dialog, Download, Page } from '@playwright/test'
import { MISSING, unless } from '../errors/expected.ts'
import { privateDir } from '../home/paths.ts'
import { browserError, type SessionBrowser } from './browser.ts'
import type { Evidence } from './evidence.ts'
import { takeNotes } from './notes.ts'

const SIZE = { width: 1280, height: 800 }
/** Milliseconds to wait for a page's requests, or for downloads, to end. */
const SETTLE_TIMEOUT = 3000

/** One browser context, and the evidence of all that happens in it. */
export class Recording {
  readonly #session: SessionBrowser
  readonly #context: BrowserContext
  readonly #evidence: Evidence
  readonly #number: number
  readonly #videos: Promise<string>[] = []
  readonly #downloads: Promise<unknown>[] = []
  readonly #dialogs: Dialog[] = []
  /** Ends the wait for a page to load, which a dialog holds up and a download replaces. */
  #stopWaiting = (): void => {}
  /** Called when the tester closes the last tab, or the browser ends. */
  onClosed: (() => void) | undefined

  private constructor(session: SessionBrowser, context: BrowserContext, evidence: Evidence, number: number) {
    this.#session = session
    this.#context = context
    this.#evidence = evidence
    this.#number = number
    takeNotes(context, evidence, number)
    context.on('close', () => this.onClosed?.())
    context.on('page', (page) => this.#follow(page))
    context.on('dialog', (dialog) => this.#ask(dialog))
  }

  static async start(session: SessionBrowser, evidence: Evidence, number: number): Promise<Recording> {
    const context = await session.browser.newContext({
      // Without a viewport, the page follows the window as the tester resizes it.
      viewport: session.headless ? SIZE : null,
      // Playwright would otherwise hide the system's settings from the page.
      ...(!session.headless && { colorScheme: null, reducedMotion: null, forcedColors: null }),
      recordVideo: session.video ? { dir: evidence.path('videos'), size: SIZE } : undefined,
    })
    // A live trace is written as it goes, so it outlasts a browser that quits.
    await context.tracing.start({ name: `trace-${number}`, screenshots: true, snapshots: true, live: true })
    const recording = new Recording(session, context, evidence, number)
    await context.newPage()
    return recording
  }

  async open(url: string): Promise<void> {
    const page = await this.#newestTab()
    const interrupted = new Promise<void>((resolve) => (this.#stopWaiting = resolve))
    const loaded = page?.goto(url).then(
      // Wait for a sign-in link's redirect, or the next piped command would race it. Some pages never go idle.
      () => Promise.allSettled([page.waitForLoadState('networkidle', { timeout: SETTLE_TIMEOUT })]),
      (error: Error) => {
        if (error.message.includes('Download is starting')) return interrupted
        throw browserError('The page did not load', error, 'To see what the services say, enter logs')
      },
    )
    await Promise.race([loaded, interrupted])
  }

  async screenshot(path: string): Promise<void> {
    const page = await this.#newestTab()
    await page?.screenshot({ path, fullPage: true }).catch((error: Error) => {
      throw browserError('The screenshot failed', error)
    })
  }

  /** Saves the trace, the downloads and the videos, and closes the context. */
  async finish(): Promise<void> {
    this.onClosed = undefined
    if (!this.#evidence.exists) return
    await this.#closeDialogs()
    await Promise.race([Promise.all(this.#downloads), setTimeout(SETTLE_TIMEOUT, undefined, { ref: false })])
    const name = `trace-${this.#number}`
    await this.#context.tracing.stop({ path: this.#evidence.path(`${name}.zip`) }).catch(() => this.#copyTrace(name))
    await this.#context.close()
    for (const [index, video] of (await Promise.all(this.#videos)).entries()) {
      const path = this.#evidence.path(`videos/context-${this.#number}-tab-${index + 1}.webm`)
      unless(MISSING, () => renameSync(video, path))
    }
  }

  /** Playwright can't zip a trace once the browser is gone, but its viewer opens the loose files too. */
  #copyTrace(name: string): void {
    const { tracesDir } = this.#session
    for (const file of readdirSync(tracesDir, { recursive: true, encoding: 'utf8' })) {
      const isOurs = file.includes('/') || file.startsWith(`${name}.`) || file.startsWith(`${name}-`)
      if (!isOurs || !statSync(join(tracesDir, file)).isFile()) continue
      const path = join(this.#evidence.dir, name, file)
      privateDir(dirname(path))
      writeFileSync(path, this.#evidence.masked(readFileSync(join(tracesDir, file), 'latin1')), 'latin1')
    }
  }

  #follow(page: Page): void {
    page.on('close', () => this.#context.pages().length === 0 && this.onClosed?.())
    page.on('download', (download) => this.#save(download))
    const video = page.video()?.path()
    // A tab that closes before its first frame has no video.
    if (video) this.#videos.push(video.catch(() => ''))
  }

  /** Saves a download, which Playwright would delete with the context. A failed one leaves no file. */
  #save(download: Download): void {
    const name = `context-${this.#number}-${this.#downloads.length + 1}-${basename(download.suggestedFilename())}`
    this.#downloads.push(Promise.allSettled([download.saveAs(this.#evidence.path(`downloads/${name}`))]))
    this.#stopWaiting()
  }

  /** With a window, a dialog is the tester's to answer. Playwright would cancel it unseen. */
  #ask(dialog: Dialog): void {
    this.#dialogs.push(dialog)
    if (this.#session.headless) void this.#closeDialogs()
    else this.#stopWaiting()
  }

  /** Dismisses every dialog, but accepts "Leave this page?". One already answered fails harmlessly. */
  async #closeDialogs(): Promise<void> {
    const dialogs = this.#dialogs.splice(0)
    await Promise.allSettled(dialogs.map((one) => (one.type() === 'beforeunload' ? one.accept() : one.dismiss())))
  }

  /** The newest tab, with its dialogs closed, since an open one would block a command. */
  async #newestTab(): Promise<Page | undefined> {
    await this.#closeDialogs()
    return this.#context.pages().at(-1)
  }
}
