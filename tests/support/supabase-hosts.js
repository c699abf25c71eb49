// The hosts through which Supabase's databases are reached, on loopback addresses: one for each project, a session
// pooler, and a local stack. Each rewrites a client's first message to name the real role and database, and then
// only carries bytes. To its clients, every database is called `postgres`.
import { randomInt } from 'node:crypto'
import { once } from 'node:events'
import net from 'node:net'
import tls from 'node:tls'

const ASKS_FOR_TLS = 80877103
const ASKS_FOR_GSS = 80877104

/** Port 5432 is fixed, so each host takes an address of its own. */
const freshAddress = () => `127.${randomInt(1, 255)}.${randomInt(256)}.${randomInt(1, 255)}`

export async function startHosts(world, state) {
  const listen = async (host, port, route) => {
    const server = net.createServer({ noDelay: true }, (client) => greet(client, route, world, state))
    await once(server.listen(port, host), 'listening')
    return port ? host : server.address().port
  }
  const hosted = (ref, user) => {
    const database = state.status === 'INACTIVE' ? undefined : world.databases[ref]
    return database && { database, user: user === 'cli_login_postgres' ? `cli_login_${database}` : user }
  }
  const direct = {}
  for (const ref of Object.keys(world.databases))
    direct[ref] = await listen(
      freshAddress(),
      5432,
      (user) => (state.hasIpv6 && hosted(ref, user)) || undefined,
    )
  const pooler = await listen(freshAddress(), 5432, (user) => {
    const [role, ref] = user.split('.')
    return hosted(ref, role) ?? 'Tenant or user not found'
  })
  const local = await listen('127.0.0.1', 0, (user) => {
    const role = { postgres: 'local_postgres', supabase_admin: state.hasAdmin && 'supabase_admin' }[user]
    return role ? { database: world.databases.local, user: role } : 'no such role'
  })
  return { direct, pooler, local }
}

function greet(client, route, world, state) {
  client.on('error', () => {})
  client.once('data', (message) => {
    const code = message.readInt32BE(4)
    if (code === ASKS_FOR_TLS && state.tls) {
      client.write('S')
      return greet(new tls.TLSSocket(client, { isServer: true, ...state.tls }), route, world, state)
    }
    if (code === ASKS_FOR_TLS || code === ASKS_FOR_GSS) {
      client.write('N')
      return greet(client, route, world, state)
    }
    const words = message.subarray(8).toString().split('\0').slice(0, -2)
    const asked = Object.fromEntries(words.flatMap((word, at) => (at % 2 ? [] : [[word, words[at + 1]]])))
    state.attempts++
    const target = asked.user && route(asked.user)
    if (!target) return client.destroy()
    if (typeof target === 'string')
      return client.end(Buffer.concat([Buffer.from('E'), framed(`SFATAL\0CXX000\0M${target}\0\0`)]))
    const server = net.connect({ port: world.owner.port, host: '127.0.0.1', noDelay: true })
    const settings = Object.entries({ ...asked, ...target }).flat()
    server.write(framed(`\0\x03\0\0${settings.join('\0')}\0\0`))
    server.on('error', () => client.destroy())
    client.on('close', () => server.destroy())
    client.pipe(server).pipe(client)
  })
}

function framed(text) {
  const message = Buffer.from(`size${text}`)
  message.writeInt32BE(message.length)
  return message
}
