import { variablePrefix } from '../config/names.ts'
import { DATABASE, type Project } from '../config/project.ts'
import { frontOf } from '../stack/view.ts'
import { engineOf } from '../stores/choose.ts'

/** Variables that hold the address of the app's own pages. Whole words only: DATABASE_URL is not a BASE_URL. */
const OWN_PAGES = /ORIGIN|CORS|CALLBACK|REDIRECT|(^|_)(APP|SITE|AUTH|NEXTAUTH|FRONTEND)_(BASE_)?URL|(^|PUBLIC_)BASE_URL/

/** The stack's variable that should most likely replace the fixed address in the variable `name`. */
export function replacementFor(project: Project, name: string): string {
  const { services, databases } = project
  const database = databases.find(({ id }) => id === DATABASE)
  const isPort = name.endsWith('PORT')
  const portVariable = database && engineOf(database).signs.parts?.port
  if (portVariable && new RegExp(`(^|_)(DB|DATABASE|${database.engine.toUpperCase()})_`).test(name))
    return isPort ? `\${${portVariable}}` : '${DATABASE_URL}'
  const listening = services.filter(({ port }) => port !== 'none')
  const further = databases.flatMap(({ id }) => (id === DATABASE ? [] : id))
  const prefixes = [...listening.map((service) => service.name), ...further].map((one) => variablePrefix(one))
  const named = prefixes.find((prefix) => `_${name}_`.includes(`_${prefix}_`))
  const front = frontOf(listening)
  if (!named && front && OWN_PAGES.test(name) && !isPort) return `\${${variablePrefix(front.name)}_BROWSER_URL}`
  const suffix = isPort ? 'PORT' : /^(VITE|NEXT_PUBLIC|PUBLIC)_/.test(name) ? 'BROWSER_URL' : 'URL'
  return `\${${named ?? '<SERVICE>'}_${suffix}}`
}
