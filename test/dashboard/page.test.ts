import { chromium, expect as expectPage } from '@playwright/test'
import { expect, onTestFinished, test } from 'vitest'
import { chromiumPath } from '../../lib/browser/chromium.ts'
import { needsChromium } from '../support/browser.ts'
import { sandbox } from '../support/sandbox.ts'
import { project } from '../support/services.ts'
import { dashboard, ECHO, say } from './support.ts'

needsChromium()

const sees = expectPage.configure({ timeout: 20_000 })
const MARKUP = '<img/src=x/onerror=alert(1)>'

async function open(url) {
  const browser = await chromium.launch({ executablePath: chromiumPath(chromium, true) })
  onTestFinished(() => browser.close())
  const page = await browser.newPage()
  const errors = []
  page.on('pageerror', (error) => errors.push(error))
  await page.goto(url)
  return { page, errors }
}

test('the page follows stacks, verdicts and logs, and shows what users wrote as text', async () => {
  const box = sandbox()
  const services = { api: 'node server.js', web: 'node server.js' }
  const repo = box.repository({ ...project({ name: MARKUP, services }), 'server.js': ECHO })
  repo.git('worktree', 'add', '--quiet', '-b', MARKUP, `${box.dir}/login`)
  const login = box.at(`${box.dir}/login`)
  const stack = await login.json('up')
  const server = await dashboard(repo)
  const { page, errors } = await open(server.url)
  const row = page.locator('.row', { hasText: 'login' })
  const log = page.getByRole('log')

  await sees(page.locator('.name')).toHaveText(['main', 'login'])
  await sees(row).toContainText(new RegExp(`ready.*none yet.*\\d+ MB`, 's'))
  await sees(row.locator('.branch')).toHaveText(MARKUP)
  await sees(row.getByRole('link')).toHaveAttribute('href', stack.browserUrl)
  await sees(page.locator('h2')).toHaveText(`${MARKUP}/login`)

  await say(stack.services.api, MARKUP)
  await sees(log).toContainText(MARKUP)
  await sees(page.locator('main img')).toHaveCount(0)
  await page.getByRole('button', { name: 'web', exact: true }).click()
  await sees(log).toContainText('listening')
  await sees(log).not.toContainText(MARKUP)

  for (const burst of ['first', 'second', 'third']) {
    await say(stack.services.web, `${'noise\n'.repeat(5000)}${burst} end`)
    await sees(log.getByText(`${burst} end`)).toBeInViewport()
  }
  await sees(log.locator('.line')).toHaveCount(600)

  await Promise.all([login.harness('test', '--run', 'false'), repo.harness('test', '--run', 'true')])
  process.kill(stack.services.api.pid, 'SIGKILL')
  await sees(page.locator('.verdict')).toHaveText(['passed', 'failed'])
  await sees(row).toContainText(/degraded\s*api failed/)
  await sees(page).toHaveTitle('1 failing · harness')
  repo.write({ 'cart.js': '' })
  await sees(page.locator('.verdict')).toHaveText(['out of date', 'failed'])

  await page.setViewportSize({ width: 360, height: 700 })
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360)
  await page.getByRole('button', { name: 'login' }).press('ArrowUp')
  await sees(page.locator('h2')).toHaveText(`${MARKUP}/main`)
  await sees(log).toBeEmpty()
  await page.getByRole('button', { name: 'Failing' }).click()
  await sees(page.locator('.name')).toHaveText(['login'])
  await page.getByRole('searchbox').fill('no such')
  await sees(page.getByText('No worktree matches')).toBeVisible()

  await server.stop()
  await sees(page.getByRole('alert')).toContainText('out of date')
  expect(errors).toEqual([])
})
