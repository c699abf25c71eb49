// Numbers, times and paths, as people read them.
import { live } from './live.js'

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000]

/**
 * @param {number} number
 * @param {string} noun
 */
export const count = (number, noun) => `${number.toLocaleString('en')} ${noun}${number === 1 ? '' : 's'}`

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1)

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4)
  const value = (bytes / 1024 ** power).toLocaleString('en', { maximumFractionDigits: 1 })
  return `${value} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`
}

/**
 * The day stands above it, so an older time is the clock's alone.
 * @param {string} time
 */
export function ago(time) {
  const age = Date.now() - Date.parse(time)
  if (age < MINUTE) return 'just now'
  if (age < HOUR) return `${Math.floor(age / MINUTE)} min ago`
  return new Date(time).toLocaleTimeString([], { timeStyle: 'short' })
}

/** @param {string} time */
export const moment = (time) => new Date(time).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' })

/** @param {string} time */
export function day(time) {
  const midnight = (/** @type {Date} */ date) => date.setHours(0, 0, 0, 0)
  const days = Math.round((midnight(new Date()) - midnight(new Date(time))) / DAY)
  const style = /** @type {const} */ ({ weekday: 'long', month: 'long', day: 'numeric' })
  return ['Today', 'Yesterday'][days] ?? new Date(time).toLocaleDateString([], style)
}

/**
 * Relative to the project if it is inside, else from the home folder.
 * @param {string} path
 * @param {string} [project]
 */
export function short(path, project) {
  if (project && path.startsWith(`${project}/`)) return path.slice(project.length + 1)
  const { home } = live.facets
  return home && `${path}/`.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path
}

/**
 * Its folder's name, unless another project has the same.
 * @param {string} project
 */
export function projectName(project) {
  const name = project.slice(project.lastIndexOf('/'))
  const isShared = live.facets.projects.some((other) => other !== project && other.endsWith(name))
  return isShared || name === '/' ? short(project) : name.slice(1)
}
