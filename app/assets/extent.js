// Fits a restored extent into its map's pane, until the visitor moves the map. See app/link.py.
let fitted

export default function ({plot, extent: [west, south, east, north]}) {
  const {x_range: x, y_range: y} = plot
  if (plot.properties.inner_height.is_unset || x.start !== (fitted ?? west)) return
  const {inner_width: width, inner_height: height} = plot
  if (width < 2 || height < 2) return // hidden

  const pixel = Math.max((east - west) / width, (north - south) / height)
  fitted = (west + east - pixel * width) / 2
  x.setv({start: fitted, end: fitted + pixel * width})
  y.setv({start: (south + north - pixel * height) / 2, end: (south + north + pixel * height) / 2})
}
