// npm's `prepare`. It runs without development dependencies when the package is installed from a git URL.
import fs from 'node:fs'
import path from 'node:path'
import { build } from './support/build.js'
import { repository } from './support/run.js'

unlinkTemporaryClone()
build()

/**
 * For `npm install -g git+…`, npm runs an inner install that inherits `-g` and links its temporary clone into
 * the prefix. The package is then unpacked through that link, and deleted with the clone.
 */
function unlinkTemporaryClone() {
  const { npm_config_global: global, npm_config_global_prefix: prefix } = process.env
  if (global !== 'true' || !prefix || !path.basename(repository).startsWith('git-clone')) return
  const link = path.join(prefix, 'lib/node_modules/backstep')
  if (!fs.existsSync(link) || !fs.lstatSync(link).isSymbolicLink()) return
  if (fs.realpathSync(link) !== fs.realpathSync(repository)) return
  fs.unlinkSync(link)
  fs.mkdirSync(link)
}
