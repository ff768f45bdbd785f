// Drawing by clicks; see app/plots/sketch.py. The draft stays in the browser until it is finished.
const NEAR_PX = 8
let corners = []

export default function ({draft, dots, state, result, closed, most}, cause, _data, {index}) {
  function show(pointer) {
    const path = [...corners, ...(pointer ? [pointer] : []), ...(closed ? corners.slice(0, 1) : [])]
    for (const [source, points] of [[draft, path], [dots, corners]]) {
      source.setv({data: {x: points.map(([x]) => x), y: points.map(([, y]) => y)}}, {sync: false})
    }
  }
  if (cause === state) corners = []
  if (cause === state || !state.tags.length) return show()

  const view = index.find_one(cause.origin)
  const place = [cause.x, cause.y]
  const near = (corner) => corner && NEAR_PX > Math.hypot(
    view.frame.x_scale.compute(corner[0]) - cause.sx, view.frame.y_scale.compute(corner[1]) - cause.sy)
  const ending = near(corners.at(-1)) || (closed && near(corners[0]))
  const enough = corners.length >= (closed ? 3 : 2)
  if (!view.frame.bbox.contains(cause.sx, cause.sy)) return
  if (cause.event_name === "mousemove") {
    view.canvas_view.events_el.style.cursor = ending && enough ? "pointer" : "crosshair"
    return show(place)
  }
  // Bokeh calls any two quick clicks a double click, so only their places count.
  if (!ending) corners.push(place)
  if ((ending && enough) || corners.length === most) {
    result.tags = [corners.flat(), performance.now()]
    corners = []
    state.setv({tags: []})
  }
  show()
}
