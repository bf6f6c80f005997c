import { codeOf, factsOf } from '../../errors/error.ts'
import { until } from '../../process/until.ts'
import { administer } from './connect.ts'

// MySQL lets a client without TLS sign in only once some other has since the server started, or if it may fetch the
// server's key, which many drivers don't by default. So this runs beside a stack's server, and is the first.
const [readyLine] = process.argv.slice(2)

const signIn = (): Promise<boolean> =>
  administer(process.env.DATABASE_URL ?? '', async () => true).catch((error) => {
    if (codeOf(error) === 'unreachable') return false
    // The server is up, and its clients can say more about what is wrong.
    process.stderr.write(`${factsOf(error).message}\n`)
    return true
  })

void until(signIn).then(() => process.stdout.write(`${readyLine}\n`))
