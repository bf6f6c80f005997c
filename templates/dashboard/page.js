import { showDetail } from './detail.js'
import { fill, find, setLink, showList } from './dom.js'
import { bytes, joined, since, verdictOf } from './words.js'

/** Milliseconds between readings. A hidden tab only has its title to keep up. */
const INTERVAL = { visible: 1500, hidden: 30_000 }
const VIEWS = {
  all: () => true,
  running: ({ state }) => state !== 'stopped',
  failing: ({ state, cause, tests }) =>
    state === 'degraded' || cause !== null || (tests !== null && tests.verdict !== 'passed'),
}

let rows = []
let view = 'all'
let wake
let selected = location.hash.slice(1)

function show() {
  const search = find('#search').value.trim().toLowerCase()
  const shown = rows.filter(
    (row) => VIEWS[view](row) && joined(row.project, row.worktree, row.branch).toLowerCase().includes(search),
  )
  const current =
    rows.find(({ id }) => id === selected) ?? rows.find(VIEWS.failing) ?? rows.find(VIEWS.running) ?? rows[0]
  selected = current?.id
  const manyProjects = rows.some(({ project }) => project !== rows[0].project)
  showList(
    find('#rows'),
    'row',
    shown,
    ({ id }) => id,
    (element, row, index) => {
      const startsProject = manyProjects && row.project !== shown[index - 1]?.project
      element.dataset.heading = startsProject ? row.project : ''
      showRow(element, row)
    },
  )
  find('#none').hidden = shown.length > 0
  fill(document, {
    '#none': rows.length > 0 ? 'No worktree matches.' : 'There are no worktrees yet. Run harness up in one.',
  })
  showTotals()
  showDetail(current)
}

function showRow(element, { id, worktree, branch, kind, state, cause, link, services, tests, memoryBytes, startedAt }) {
  const failed = services.filter((service) => /failed|unhealthy/.test(service.state)).map(({ name }) => name)
  fill(element, {
    '.name': worktree,
    '.branch': kind === 'temporary' ? 'temporary stack' : branch,
    '.state': state,
    '.cause': failed.length > 0 ? `${failed.join(', ')} failed` : cause,
    '.verdict': kind === 'worktree' && verdictOf(tests),
    '.when': tests && `${since(tests.finishedAt)} ago`,
    '.bytes': bytes(memoryBytes),
    '.age': startedAt && `up ${since(startedAt)}`,
  })
  setLink(element, failed.length > 0 ? null : link)
  element.dataset.kind = kind
  find('.name', element).ariaCurrent = String(id === selected)
  find('.state', element).dataset.state = state
  find('.verdict', element).dataset.verdict = tests && !tests.stale ? tests.verdict : 'none'
}

function showTotals() {
  for (const button of find('#views').children) {
    const count = rows.filter(VIEWS[button.dataset.view]).length
    button.ariaPressed = String(button.dataset.view === view)
    button.dataset.count = count
    fill(button, { b: String(count) })
  }
  const memory = bytes(rows.reduce((sum, { memoryBytes }) => sum + memoryBytes, 0))
  const failing = rows.filter(VIEWS.failing).length
  fill(document, { '#total': memory && `${memory} in use`, title: joined(failing && `${failing} failing`, 'harness') })
}

function select(element) {
  if (!element) return
  selected = element.dataset.key
  history.replaceState(null, '', `#${selected}`)
  find('.name', element).focus()
  show()
}

async function refresh() {
  const response = await fetch('rows').catch(() => undefined)
  if (response?.ok) rows = await response.json()
  const reason = response?.status === 500 ? await response.text() : 'To see more, run harness dashboard again.'
  find('#notice').hidden = Boolean(response?.ok)
  fill(document, { '#notice': `This page is out of date. ${reason}` })
  show()
}

find('#search').addEventListener('input', show)
find('#views').addEventListener('click', ({ target }) => {
  view = target.closest('button')?.dataset.view ?? view
  show()
})
find('#rows').addEventListener('click', ({ target }) => target.closest('a') ?? select(target.closest('.row')))
find('#rows').addEventListener('keydown', (event) => {
  const sibling = { ArrowDown: 'nextElementSibling', ArrowUp: 'previousElementSibling' }[event.key]
  if (!sibling) return
  event.preventDefault()
  select(event.target.closest('.row')[sibling])
})
document.addEventListener('visibilitychange', () => wake?.())

for (;;) {
  await refresh().catch(reportError)
  await new Promise((resolve) => {
    wake = resolve
    setTimeout(resolve, INTERVAL[document.visibilityState])
  })
}
