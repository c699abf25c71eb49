// Building elements. A string is only ever a text node or an attribute's value, so it cannot become markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */

/** Control characters, and those that reorder text to make one name look like another. */
const DECEPTIVE = /[^\P{Cc}\t\n\r]|[\u202a-\u202e\u2066-\u2069]/gu

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, unknown>} [attributes] A class, or attributes and `on…` listeners.
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag)
  const entries = Object.entries(typeof attributes === 'string' ? { class: attributes } : attributes)
  for (const [name, value] of entries) {
    if (typeof value === 'function') element.addEventListener(name.slice(2), (event) => value(event))
    else if (value === true) element.setAttribute(name, '')
    else if (value || value === 0) element.setAttribute(name, String(value))
  }
  element.append(nodes(children))
  return element
}

/**
 * Replaces an element's children. Focus goes on to the new element with the same `data-key`.
 * @param {Element} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  keepingFocus(element, () => element.replaceChildren(nodes(children)))
}

/**
 * @param {Element} container
 * @param {() => void} change
 */
export function keepingFocus(container, change) {
  const active = document.activeElement
  const key = container.contains(active) && active?.getAttribute('data-key')
  change()
  if (!key || document.activeElement === active) return
  const successor = container.querySelector(`[data-key="${CSS.escape(key)}"]`)
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true })
}

/** @param {Child[]} children */
function nodes(children) {
  const fragment = document.createDocumentFragment()
  for (const child of children.flat(3)) {
    if (child instanceof Node) fragment.append(child)
    else if (child || child === 0) fragment.append(String(child).replace(DECEPTIVE, '\ufffd'))
  }
  return fragment
}
