// See app/views/story/presentation.py.
const REST_MS = 350 // the step on show draws first, and then its neighbours are built
const MOVES = {
  ArrowRight: 1, ArrowDown: 1, PageDown: 1, " ": 1,
  ArrowLeft: -1, ArrowUp: -1, PageUp: -1,
  Home: -Infinity, End: Infinity,
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties)
  made.append(...children)
  return made
}

export function render({model, view}) {
  const slides = model.get_child("slides").map((slide) => element("section", {className: "slide"}, slide))
  const move = (by) => { model.step = Math.min(Math.max(model.step + by, 1), slides.length) }
  const enlarge = () => document.documentElement.requestFullscreen?.().catch(() => {})
  const leave = () => model.send_msg("leave")
  const button = (textContent, title, onclick) => element("button", {textContent, title, ariaLabel: title, onclick})

  const counter = element("span", {className: "counter", role: "status"})
  const back = button("‹", "Previous step", () => move(-1)), on = button("›", "Next step", () => move(1))
  const full = button("Full screen", "Full screen", enlarge)
  const footer = element("footer", {},
    element("span", {className: "name"}, model.title),
    ...model.marks.map((mark) => element("span", {className: "badge simulated"}, mark)),
    element("nav", {}, full, back, counter, on, button("×", "End the presentation", leave)),
  )

  let timer
  function show() {
    slides.forEach((slide, index) => { slide.inert = index + 1 !== model.step })
    counter.textContent = `${model.step} / ${slides.length}`
    footer.style.setProperty("--done", `${(100 * model.step) / slides.length}%`)
    back.disabled = model.step === 1
    on.disabled = model.step === slides.length
    for (const tooltip of document.querySelectorAll(".hover")) tooltip.remove()
    clearTimeout(timer)
    timer = setTimeout(rest, REST_MS)
  }
  // Bokeh misses changes to a layout that it is still building.
  function rest() {
    model.screen_px = innerWidth
    if (view.model.document?.is_idle) model.send_msg("rested")
    else timer = setTimeout(rest, REST_MS)
  }
  model.on("step", show)
  show()

  // A clicker must work whatever was touched last, so these keys never reach a slider or a map.
  const listening = new AbortController(), options = {capture: true, signal: listening.signal}
  addEventListener("keydown", (event) => {
    const isTyping = event.composedPath()[0].matches?.("textarea, input[type=text], input[type=search]")
    if (event.ctrlKey || event.metaKey || event.altKey || isTyping) return
    if (event.key in MOVES) move(MOVES[event.key] * (event.shiftKey && event.key === " " ? -1 : 1))
    else if (event.key === "Escape") leave()
    else if (event.key === "f") enlarge()
    else return
    event.preventDefault()
    event.stopPropagation()
  }, options)
  // On a full screen the browser keeps Esc for itself.
  full.hidden = Boolean(document.fullscreenElement)
  addEventListener("fullscreenchange", () => document.fullscreenElement ? (full.hidden = true) : leave(), options)
  model.on("remove", () => {
    listening.abort()
    clearTimeout(timer)
    if (document.fullscreenElement) document.exitFullscreen()
  })

  return element("div", {className: "deck"}, ...slides, footer)
}
