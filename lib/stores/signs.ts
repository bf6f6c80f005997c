/** How `init` tells that a project uses an engine, and points the project's own settings at it. */
export interface Signs {
  /** What URLs, Prisma, Drizzle, Rails and Django call it. */
  names: string[]
  /** Whether apps use it beside their database, so that no sign of it makes it `database`. */
  isSecondary?: boolean
  /** The variable for each part of a server's address. */
  parts?: Record<'host' | 'port' | 'user' | 'password' | 'database', string>
  /** Its container images, and the URL of one at `host`, from that container's settings. */
  image?: { name: RegExp; port: number; url(host: string, setting: (name: string) => string | undefined): string }
  /** `DATABASE_URL` for Rails, if not the usual one. */
  railsUrl?: string
  /** What is left to do for a Rails app with several databases, on this adapter. */
  railsNote?(adapter: string): string[]
  /** `DATABASE_URL` for the npm packages that don't take the usual one. */
  nodeUrls?: Record<string, string>
  /** `DATABASE_URL` for SQLAlchemy, by the package of its driver. */
  pythonUrls?: Record<string, string>
  /** The same, if Python has a driver built in. */
  builtInPythonUrl?: string
}
