// Stands in for Claude Code behind the launcher: appends its input to `keys`, suspends on ctrl+z, quits on q.
import fs from 'node:fs'

const { stdin, stdout } = process
const reportSize = () => console.log(`size ${stdout.columns}x${stdout.rows}`)

fs.writeFileSync('keys', '')
stdin.setRawMode(true)
stdout.write('\x1b[?2004h') // Asks the terminal to bracket pastes.
stdin.on('data', (bytes) => {
  fs.appendFileSync('keys', bytes)
  if (bytes.length > 100) stdout.write(bytes.filter((byte) => byte >= 0x20))
  if (bytes.includes('q')) {
    console.log('goodbye')
    process.exit(7)
  }
  if (fs.readFileSync('keys', 'latin1').endsWith('\x18\x1a')) {
    stdin.setRawMode(false)
    process.kill(0, 'SIGTSTP')
  }
})
process.on('SIGCONT', () => {
  stdin.setRawMode(true)
  console.log('resumed')
})
const hangUp = () => {
  fs.writeFileSync('hung-up', '')
  process.kill(process.pid, 'SIGKILL')
}
process.on('SIGHUP', hangUp)
stdin.on('end', hangUp).on('error', hangUp)
stdout.on('resize', reportSize)
reportSize()
console.log(`client ${process.pid} is listening`)
