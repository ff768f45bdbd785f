// Shows the part of one image that lies east of a divider, which the visitor drags.
export default function ({plot, whole, part, divider, handle}) {
  if (plot.properties.inner_width.is_unset || !divider.visible) return
  const width = plot.inner_width
  if (width < 20) return // hidden
  const [widthBefore, shareBefore] = divider.tags
  if (widthBefore !== width) {
    divider.tags = [width, shareBefore]
    divider.location = width * shareBefore
  }
  const at = Math.max(8, Math.min(width - 8, divider.location))
  if (at !== divider.location) divider.location = at
  divider.tags = [width, +(at / width).toFixed(2)]
  handle.setv({x: at, y: plot.inner_height / 2})

  const {image: [image], x: [west], dw: [across]} = whole.data
  const [rows, columns] = image.shape
  const {start, end} = plot.x_range
  const share = (start + ((end - start) * at) / width - west) / across
  const hidden = Math.max(0, Math.min(columns, Math.round(share * columns)))
  const shown = new image.constructor(image, image.shape)
  for (let row = 0; row < rows; row++) shown.fill(0, row * columns, row * columns + hidden)
  part.data = {...whole.data, image: [shown]}
}
