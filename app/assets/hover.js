// A tooltip whose lines come from the server. One question is under way at a time.
let box, wanted, pointer, waiting = false, panning = false

function place() {
  if (!box) return
  const beside = (at, size, room) => (at + size + 24 < room ? at + 16 : at - size - 16)
  box.style.left = `${beside(pointer.x, box.offsetWidth, innerWidth)}px`
  box.style.top = `${beside(pointer.y, box.offsetHeight, innerHeight)}px`
}

function show(lines) {
  box?.remove()
  box = null
  if (lines.length === 0) return
  box = Object.assign(document.createElement("div"), {className: "hover", role: "tooltip"})
  for (const [label, value, colour, share] of lines) {
    const line = box.appendChild(document.createElement("p"))
    line.appendChild(document.createElement("span")).textContent = label
    line.appendChild(document.createElement("b")).textContent = value
    if (colour) line.style.backgroundImage = `linear-gradient(90deg, ${colour} ${100 * share}%, var(--line) 0)`
  }
  document.body.append(box)
  place()
}

export default function ({plot, source}, cause, _data, {index}) {
  const event = cause.event_name
  if (event === "panstart" || event === "panend") panning = event === "panstart"
  if (cause === source) {
    waiting = false
  } else if (event === "mousemove" && !panning) {
    const canvas = index.find_one(plot).canvas_view.el.getBoundingClientRect()
    pointer = {x: canvas.left + cause.sx, y: canvas.top + cause.sy}
    wanted = [cause.x, cause.y]
    place()
  } else {
    wanted = null
  }

  if (!wanted) return show([])
  if (cause === source) show(source.data.lines[0])
  if (!waiting && wanted.some((value, i) => value !== source.tags[i])) {
    waiting = true
    source.tags = wanted
  }
}
