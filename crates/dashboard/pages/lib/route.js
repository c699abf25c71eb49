// Where the person is, kept in the address: `#/activity/ID?q=…`.
import { queryOf } from './api.js'

/** @typedef {{ page: string, id: string, query: Record<string, string> }} Route */

/** @returns {Route} */
export function route() {
  const [, page, id, query] = location.hash.match(/^#\/(\w*)\/?(\w*)\??(.*)/) ?? []
  return { page: page || 'activity', id: id ?? '', query: Object.fromEntries(new URLSearchParams(query)) }
}

/** @param {Partial<Route>} change What differs from the present address. */
export function linkTo(change) {
  const { page, id, query } = { ...route(), ...change }
  return `#/${page}${id && `/${id}`}${queryOf(query)}`
}

/** @param {string} id A run or an action. */
export const linkToEntry = (id) =>
  linkTo({ page: 'activity', id, query: route().page === 'activity' ? route().query : {} })

/**
 * Moves without a new step for the Back button, and without telling the page, which made the move itself.
 * @param {Partial<Route>} change
 */
export const amend = (change) => history.replaceState(null, '', linkTo(change))
