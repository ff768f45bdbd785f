// Tells the server what a map shows. One request is under way at a time, and the latest view is
// sent when its answer arrives, so that a fast drag never queues up images.
const PATIENCE_MS = 2000
let asked_at = -Infinity

export default function ({plot, source}, changed) {
  if (changed === source) asked_at = -Infinity

  queueMicrotask(() => { // a zoom moves four range ends, one after the other
    if (plot.properties.inner_width.is_unset || performance.now() - asked_at < PATIENCE_MS) return
    const {x_range: x, y_range: y, inner_width: width, inner_height: height} = plot
    const view = [x.start, y.start, x.end, y.end, width, height]
    if (width < 2 || height < 2 || view.every((value, i) => value === source.tags[i])) return
    asked_at = performance.now()
    source.tags = view
  })
}
