// Fits a restored extent into its map's pane, until the visitor moves the map. See app/link.py.
// Bokeh may load this module twice, so what it must remember is kept on the range.
export default function ({plot, extent: [west, south, east, north]}) {
  const {x_range: x, y_range: y} = plot
  if (plot.properties.inner_height.is_unset || x.start !== (x.fitted_start ?? west)) return
  const {inner_width: width, inner_height: height} = plot
  if (width < 2 || height < 2) return // hidden

  const pixel = Math.max((east - west) / width, (north - south) / height)
  x.fitted_start = (west + east - pixel * width) / 2
  x.setv({start: x.fitted_start, end: x.fitted_start + pixel * width})
  y.setv({start: (south + north - pixel * height) / 2, end: (south + north + pixel * height) / 2})
}
