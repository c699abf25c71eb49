// A modal dialog. The browser keeps focus inside it, closes it on Escape, and gives focus back.
/** @import { Child } from './dom.js' */
import { h } from './dom.js'
import { button } from './parts.js'

/**
 * @param {string} title
 * @param {...Child} content
 */
export function openDialog(title, ...content) {
  const heading = h('h2', { id: 'dialog-title' }, title)
  const close = button('', () => dialog.close(), { icon: 'close', style: 'quiet small', name: 'Close' })
  const dialog = h(
    'dialog',
    { 'aria-labelledby': 'dialog-title', tabindex: -1, onclose: () => dialog.remove() },
    h('header', {}, heading, close),
    ...content,
  )
  document.body.append(dialog)
  dialog.showModal()
  dialog.focus()
  return { dialog, heading, close }
}
