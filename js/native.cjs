// Finds this platform's executable and addon: the package's own build, else the platform package.
const fs = require('node:fs')
const path = require('node:path')
const { BackstepError } = require('./error.cjs')

/** Such as `linux-x64-gnu` or `darwin-arm64`. */
function platformName() {
  const name = `${process.platform}-${process.arch}`
  if (process.platform !== 'linux') return name
  // Far cheaper than `process.report`, which also looks up the name of every open socket.
  const maps = fs.existsSync('/proc/self/maps') ? fs.readFileSync('/proc/self/maps', 'latin1') : ''
  return `${name}-${maps.includes('/ld-musl-') ? 'musl' : 'gnu'}`
}

/**
 * @param {'backstep' | 'backstep.node'} name
 * @param {string} platform
 */
function fileName(name, platform) {
  return name === 'backstep' && platform.startsWith('win32') ? 'backstep.exe' : name
}

/** @param {'backstep' | 'backstep.node'} name */
function nativePath(name) {
  const platform = platformName()
  const file = fileName(name, platform)
  const built = path.join(__dirname, '../native', platform, file)
  if (fs.existsSync(built)) return built
  try {
    return require.resolve(`backstep-${platform}/${file}`)
  } catch {
    throw new BackstepError(
      'not_built',
      `this copy of Backstep has no build for ${platform}. Install it again with its optional dependencies, ` +
        'run `npm run build` in a checkout, or install a tarball that was packed on this platform.',
    )
  }
}

module.exports = { fileName, nativePath, platformName }
