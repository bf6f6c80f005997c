/** A stack that logs nothing is looked at only rarely. */
const KEEP_LOGGING = `setInterval(() => console.log('at work'), 500)`

/**
 * `node client.js SECONDS PORT…` connects to each port, and exits 0 after that long.
 * With `serve` for the seconds, it then serves on PORT, and connects to the port in any request's path.
 */
export const CLIENT = `
const [seconds, ...ports] = process.argv.slice(2)
const open = (port) => new Promise((done) => require('net').connect(port, '127.0.0.1', done).on('error', () => {}))
Promise.all(ports.map(open)).then(() => {
  if (seconds !== 'serve') return setTimeout(() => process.exit(), seconds * 1000)
  ${KEEP_LOGGING}
  require('http').createServer((request, response) => open(request.url.slice(1)).then(() => response.end('{}'))).listen(process.env.PORT, '127.0.0.1')
})
`

/** `node listen.js PORT…` listens on each, where 0 is any. */
export const LISTEN = `for (const port of process.argv.slice(2)) require('net').createServer().listen(port, '127.0.0.1')
${KEEP_LOGGING}`

export const portOf = (url) => Number(new URL(url).port)
