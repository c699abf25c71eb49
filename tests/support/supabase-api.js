// A stand-in for the query route of Supabase's Management API, over the real Postgres that its argument names. As
// there, the text is one simple query, and the last rows are the answer. It prints its address, then each query.
import http from 'node:http'
import { json } from 'node:stream/consumers'
import pg from 'pg'

const pool = new pg.Pool({ connectionString: process.argv[2], max: 1 })
pool.on('error', () => {})
const server = http.createServer(async (request, response) => {
  if (!request.url.endsWith('/database/query')) return response.writeHead(404).end()
  const { query } = await json(request)
  console.log(JSON.stringify(query))
  const [status, answer] = await pool.query(query).then(
    (results) => [201, [results].flat().findLast(({ rows }) => rows.length > 0)?.rows ?? []],
    ({ message }) => [400, { message }],
  )
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(answer))
})
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`))
