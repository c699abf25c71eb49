// A picture before and after.
/** @import { Image, Sides } from '../types.js' */
import { imageAddress } from '../lib/api.js'
import { h } from '../lib/dom.js'
import { size } from '../lib/format.js'

/** @param {Sides<Image>} sides */
export const images = ({ before, after }) =>
  h('div', 'images', before && figure('Before', before), after && figure('After', after))

/**
 * @param {string} side
 * @param {Image} image
 */
function figure(side, image) {
  const facts = h('span', {}, size(image.bytes))
  const picture = h('img', {
    alt: side,
    loading: 'lazy',
    src: imageAddress(image),
    onload: () => facts.prepend(`${picture.naturalWidth} × ${picture.naturalHeight} · `),
    onerror: () => picture.replaceWith(h('p', 'hint', 'It cannot be shown as a picture.')),
  })
  return h('figure', side.toLowerCase(), h('figcaption', {}, h('b', {}, side), facts), h('div', {}, picture))
}
