// The platforms that a release is made for, which are the folders of `npm/`.
import fs from 'node:fs'
import path from 'node:path'
import { readJson, repository } from '../support/run.js'

export const PLATFORMS = fs.readdirSync(path.join(repository, 'npm')).filter((name) => !name.startsWith('.'))

/** @param {string} platform */
export const manifestOf = (platform) => readJson(`npm/${platform}/package.json`)

/** @type {Record<number, string>} The numbers that ELF, Mach-O and PE have for each processor. */
const PROCESSORS = {
  62: 'x64',
  183: 'arm64',
  16777223: 'x64',
  16777228: 'arm64',
  34404: 'x64',
  43620: 'arm64',
}

/**
 * The platform that an executable or a library was built for, by its header.
 * @param {Buffer} bytes
 */
export function platformOf(bytes) {
  if (bytes.length < 64) return undefined
  if (bytes.toString('latin1', 0, 4) === '\x7fELF') {
    // Only a build for glibc names its library so.
    return `linux-${PROCESSORS[bytes.readUInt16LE(18)]}-${bytes.includes('\0libc.so.6\0') ? 'gnu' : 'musl'}`
  }
  if (bytes.readUInt32LE(0) === 0xfeedfacf) return `darwin-${PROCESSORS[bytes.readUInt32LE(4)]}`
  const header = bytes.readUInt32LE(60)
  const isPe = bytes.toString('latin1', 0, 2) === 'MZ' && header + 6 <= bytes.length
  return isPe ? `win32-${PROCESSORS[bytes.readUInt16LE(header + 4)]}` : undefined
}
