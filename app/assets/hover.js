// A tooltip whose lines come from the server. One question is under way at a time.
let box, wanted, waiting = false, pointer = {clientX: 0, clientY: 0}
addEventListener("pointermove", (event) => { pointer = event; place() }, {passive: true})

function place() {
  if (!box) return
  const beside = (at, size, room) => (at + size + 24 < room ? at + 16 : at - size - 16)
  box.style.left = `${beside(pointer.clientX, box.offsetWidth, innerWidth)}px`
  box.style.top = `${beside(pointer.clientY, box.offsetHeight, innerHeight)}px`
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

export default function ({source}, cause) {
  if (cause === source) waiting = false
  else wanted = cause.event_name === "mousemove" && !pointer.buttons ? [cause.x, cause.y] : null

  if (!wanted) return show([])
  if (cause === source) show(source.data.lines[0])
  if (!waiting && wanted.some((value, i) => value !== source.tags[i])) {
    waiting = true
    source.tags = wanted
  }
}
