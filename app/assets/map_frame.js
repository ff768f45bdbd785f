// Keeps a map in true proportion and its scale bar right. Bokeh's match_aspect cannot: it works
// only with ranges that follow the data, and those forget the zoom when a layer changes.
const MARGIN = 1.05
const FINEST_OUTLINES = 300 // metres a pixel; any closer and the bundled coasts are visibly wrong

export default function ({plot, ground, outlines, radius, task}, _cause, _data, {index}) {
  const {x_range: x, y_range: y} = plot
  if (plot.properties.inner_width.is_unset) return
  const {inner_width: width, inner_height: height} = plot
  if (width < 2 || height < 2) return // hidden

  // Bokeh lets glyphs at the overlay level spill over the axes.
  for (const renderer of task === "resize" ? plot.renderers : []) {
    Object.defineProperty(index.find_one(renderer) ?? {}, "needs_clip", {value: true})
  }

  if (task === "home" || (task === "resize" && x.start === x.reset_start)) {
    const [west, south, east, north] = x.tags
    const pixel = MARGIN * Math.max((east - west) / width, (north - south) / height)
    for (const [range, middle, half] of [
      [x, (west + east) / 2, (pixel * width) / 2],
      [y, (south + north) / 2, (pixel * height) / 2],
    ]) {
      const [start, end] = [middle - half, middle + half]
      range.setv({start, end, reset_start: start, reset_end: end})
    }
  } else if (task === "resize") {
    const middle = (y.start + y.end) / 2
    const half = ((x.end - x.start) * height) / width / 2
    y.setv({start: middle - half, end: middle + half})
  }

  ground.end = (x.end - x.start) / Math.cosh((y.start + y.end) / 2 / radius)
  for (const renderer of outlines) renderer.visible = ground.end / width > FINEST_OUTLINES
}
