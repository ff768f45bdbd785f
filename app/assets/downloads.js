// Saves figures as images, tables as CSV, and the files that the server offers. A figure or table
// gets its button only when the mouse or the keyboard reaches it, so pages load no slower.
const SHARPNESS = 3 // image pixels to a screen pixel
const BUTTON_STYLE = `
  .save { position: absolute; z-index: 20; top: 2px; right: 2px; padding: 2px 8px; border: 1px solid var(--line); border-radius: 6px; background: white; color: var(--accent); font: 500 11.5px/1.5 var(--sans); white-space: nowrap; cursor: pointer; opacity: 0; pointer-events: none; }
  .save::before { content: "↓ " attr(data-kind); }
  .save[data-kind="CSV"] { top: -20px; }
  .save[aria-busy] { cursor: progress; }
  :host(:hover) > .save, :host(:focus-within) > .save, .savable:is(:hover, :focus-within) > .save { opacity: 1; pointer-events: auto; }
  @media print { .save { display: none; } }`
const FAULT_STYLE = `position: fixed; z-index: 3000; bottom: 24px; left: 50%; translate: -50%; max-width: 640px;
  padding: 12px 18px; border-radius: 8px; background: var(--ink); color: white; font: 14px/1.4 var(--sans)`

// Every pane has a shadow root, which the browser's own queries do not cross.
function* outwards(element) {
  for (; element; element = element.parentElement ?? element.getRootNode().host) yield element
}

function* inwards(element) {
  yield element
  for (const child of [...element.shadowRoot?.children ?? [], ...element.children]) yield* inwards(child)
}

function surroundings(element) {
  const all = [...outwards(element)]
  const edge = all.findIndex((one) => one.matches(".sheet, .drawer, body"))
  return all.slice(0, edge + 1)
}

// A title or legend that is `hidden` in a pane on show is meant for the image alone.
const counts = (element) => (element.hidden ? element.parentElement : element).checkVisibility()
const hasFigure = (element) => [...inwards(element)].some((one) => one.matches(".bk-Figure"))

function titleOf(element) {
  const around = surroundings(element), all = [...inwards(around.at(-1))]
  const isOwn = (title) => around.includes([...outwards(title)].find((one) => around.includes(one) || hasFigure(one)))
  const before = all.slice(0, all.indexOf(element)).filter((one) => one.matches("h2, h3, .title"))
  const titles = [...before, ...all.filter((one) => one.matches(".title[hidden]"))]
  return titles.findLast((title) => counts(title) && isOwn(title))?.textContent.trim() ?? ""
}

// The nearest legends, but none that lies nearer to another figure.
function legendsOf(figure) {
  for (const around of surroundings(figure)) {
    const legends = [...inwards(around)].filter((one) => one.matches(".legend:not(.legend *)") && counts(one))
    const own = legends.filter((legend) => [...outwards(legend)].find(hasFigure) === around)
    if (own.length) return own
  }
  return []
}

// "published", "simulated" or nothing.
function markOf(element, study) {
  if ([...outwards(element)].some((one) => one.matches(".published"))) return "published"
  return study.simulated ? "simulated" : ""
}

function fileName(study, mark, subject, suffix) {
  const words = [mark === "published" ? "" : study.study, mark, subject]
  const parts = words.flatMap((word) => word.toLowerCase().slice(0, 100).match(/[\p{L}\p{N}+]+/gu) ?? [])
  return `${parts.filter((part, index) => part !== parts[index - 1]).join("-")}.${suffix}`
}

function save(content, name) {
  // Without the byte-order mark, Excel garbles accents.
  const file = new Blob(name.endsWith(".csv") ? ["\ufeff", content] : [content], {type: "application/octet-stream"})
  const link = Object.assign(document.createElement("a"), {href: URL.createObjectURL(file), download: name})
  link.click()
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000)
}

async function ask(token) {
  const answer = await fetch(`download/${token}`)
  if (!answer.ok) throw new Error(await answer.text())
  return answer
}

async function working(button, work) {
  if (button.ariaBusy) return
  const label = button.textContent
  button.ariaBusy = "true"
  if (label) button.textContent = "Preparing…"
  try {
    await work()
  } catch (error) {
    const fault = document.body.appendChild(document.createElement("div"))
    Object.assign(fault, {role: "alert", style: FAULT_STYLE, textContent: `Not saved. ${error.message}`})
    setTimeout(() => fault.remove(), 8000)
  } finally {
    button.ariaBusy = null
    button.textContent = label
  }
}

// A figure's canvas, drawn anew as if the screen were finer.
function sharpCanvas(view) {
  const real = Object.getOwnPropertyDescriptor(window, "devicePixelRatio")
  Object.defineProperty(window, "devicePixelRatio", {value: SHARPNESS, configurable: true})
  try {
    return view.export("png").canvas
  } finally {
    Object.defineProperty(window, "devicePixelRatio", real)
  }
}

// Each entry of the legends, as its texts and the fills of its swatches and ramps.
function legendEntries(legends) {
  const entries = legends.flatMap((legend) => [...legend.querySelectorAll("span:not(span *)")])
  return entries.map((entry) => [...entry.childNodes].map((node) => {
    if (!node.matches?.("i")) return {text: node.textContent.trim()}
    const {backgroundImage, backgroundColor, borderRadius} = getComputedStyle(node)
    const colours = backgroundImage.match(/rgba?\([^)]*\)/g) ?? [backgroundColor]
    return {colours, round: borderRadius.includes("%"), width: node.matches(".ramp") ? 160 : 11}
  }))
}

// The figure on white, under its title and over its legend and source.
function picture(view, title, mark, source) {
  const PAD = 18, LINE = 22
  const style = getComputedStyle(view.el), token = (name) => style.getPropertyValue(`--${name}`)
  const canvas = document.createElement("canvas"), pen = canvas.getContext("2d")
  const {width, height} = view.bbox, room = Math.max(width, 320), strokes = []
  let x = 0, y = 0

  function flow(pieces, font, colour, gap) {
    pen.font = font
    const widths = pieces.map((piece) => piece.width ?? pen.measureText(piece.text).width)
    if (x && x + widths.reduce((sum, one) => sum + one + 7, -7) > room) [x, y] = [0, y + LINE]
    pieces.forEach((piece, index) => {
      strokes.push({...piece, font, colour, x, y: y + LINE / 2})
      x += widths[index] + (index + 1 < pieces.length ? 7 : gap)
    })
  }
  const words = (text, font, colour) => text.split(/\s+/).forEach((word) => flow([{text: word}], font, colour, 4))
  const end = (space) => { [x, y] = [0, y + (x ? LINE + space : 0)] }

  if (title) words(title, `500 19px ${token("serif")}`, token("ink"))
  end(8)
  const top = y
  y += height + 6
  for (const entry of legendEntries(legendsOf(view.el))) flow(entry, `12.5px ${token("sans")}`, token("ink"), 16)
  end(4)
  const notice = {simulated: "Simulated data.", published: "Published figures."}[mark]
  if (notice) words(notice, `bold 12.5px ${token("sans")}`, token("warning"))
  words(source, `12.5px ${token("sans")}`, token("muted"))
  for (const {tile_source: tiles} of view.model.renderers) {
    if (tiles) words(tiles.attribution, `12.5px ${token("sans")}`, token("muted"))
  }
  end(-6)

  Object.assign(canvas, {width: SHARPNESS * (room + 2 * PAD), height: SHARPNESS * (y + 2 * PAD)})
  pen.fillStyle = "white"
  pen.fillRect(0, 0, canvas.width, canvas.height)
  pen.setTransform(SHARPNESS, 0, 0, SHARPNESS, SHARPNESS * PAD, SHARPNESS * PAD)
  pen.drawImage(sharpCanvas(view), 0, top, width, height)
  pen.textBaseline = "middle"
  for (const {text, font, colour, colours, round, width, x, y} of strokes) {
    if (!colours) {
      Object.assign(pen, {font, fillStyle: colour}).fillText(text, x, y, room - x)
      continue
    }
    const fill = pen.createLinearGradient(x, 0, x + width, 0)
    colours.forEach((stop, index) => fill.addColorStop(index / Math.max(1, colours.length - 1), stop))
    Object.assign(pen, {fillStyle: fill, strokeStyle: "#0005", lineWidth: 0.6}).beginPath()
    pen.roundRect(x, y - 6, width, 11, round ? 6 : 2)
    pen.fill()
    pen.stroke()
  }
  return new Promise((done) => canvas.toBlob(done))
}

async function saveFigure(view, study) {
  const title = titleOf(view.el), mark = markOf(view.el, study)
  // The caption of published figures says whose they are.
  const caption = [...inwards(surroundings(view.el).at(-1))].find((one) => one.matches(".note"))
  const source = mark === "published" ? caption?.textContent ?? "" : `Ecotone${study.source && `: ${study.source}`}`
  const image = await picture(view, title, mark, source)
  save(image, fileName(study, mark, view.model.name ?? title, "png"))
}

async function saveTable(table, token, study) {
  const mark = markOf(table, study)
  let csv = token ? await (await ask(token)).text() : table.dataset.csv, rows = 0
  // One more column, at each line end that is not inside quotes.
  if (mark) csv = csv.replace(/"[^"]*"|\n/g, (found) => (found === "\n" ? `,${rows++ ? "True" : mark}\n` : found))
  save(csv, fileName(study, mark, titleOf(table) || "table", "csv"))
}

async function saveFile(token, study) {
  const answer = await ask(token)
  const name = decodeURIComponent(answer.headers.get("Content-Disposition").split("''")[1])
  const [, stem, suffix] = name.match(/(.*)\.(.*)/)
  save(await answer.blob(), fileName(study, study.simulated ? "simulated" : "", stem, suffix))
}

function addButton(parent, kind, label, work) {
  const button = Object.assign(document.createElement("button"), {className: "save", ariaLabel: label, title: label})
  button.dataset.kind = kind
  button.onclick = () => working(button, work)
  parent.append(Object.assign(document.createElement("style"), {textContent: BUTTON_STYLE}), button)
  return button
}

// `study` has the study's key as `study`, its title as `source`, and whether it is `simulated`.
function offerDownloads(study) {
  function reach(event) {
    for (const element of event.composedPath()) {
      if (!element.matches?.(".bk-Figure, .savable, [class*=' csv-']")) continue
      const parent = element.shadowRoot ?? element
      if ([...parent.children].some((child) => child.matches(".save"))) return
      if (element.matches(".bk-Figure")) {
        const view = Bokeh.index.query_one((one) => one.el === element)
        const button = addButton(parent, "PNG", "Save this figure as an image", () => saveFigure(view, study))
        if (view.model.toolbar_location) button.style.right = "36px"
      } else {
        const token = element.className.match(/ csv-([\w-]+)/)?.[1]
        addButton(parent, "CSV", "Save this table as CSV", () => saveTable(element, token, study))
      }
      return
    }
  }
  // Unlike pointerover and focusin, these leave a shadow root when the move is within it.
  for (const name of ["pointermove", "pointerdown", "keyup"]) addEventListener(name, reach, true)
  addEventListener("click", (event) => {
    const link = event.composedPath().find((one) => one.dataset?.download)
    if (link) working(link, () => saveFile(link.dataset.download, study))
  }, true)
}
