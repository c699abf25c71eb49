// Loaded into Google's programs before they start. It refuses, and writes down, any connection off this machine.
const fs = require('node:fs')
const net = require('node:net')

const { connect } = net.Socket.prototype
net.Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat()
  const host = typeof first === 'object' ? first.host : typeof second === 'string' ? second : undefined
  if (!host || ['127.0.0.1', 'localhost', '::1'].includes(host)) return connect.apply(this, args)
  fs.appendFileSync(process.env.REFUSED_HOSTS, `${host}\n`)
  process.nextTick(() => this.destroy(new Error(`${host} is not on this machine`)))
  return this
}
