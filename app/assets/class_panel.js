// See app/views/biomes/class_panel.py. Names reach the page as text nodes only.
const NO_TILE = -1
const SMALL_MAP_PIXELS = 240

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties)
  node.append(...children)
  return node
}

// The tiles in view, or null while those of the current image are on their way.
function tiles_in_view({image, in_view}) {
  const same = ["x", "y", "dw", "dh"].every((key) => image.data[key][0] === in_view.data[key]?.[0])
  return same && in_view.data.tiles ? {tiles: in_view.data.tiles[0], codes: in_view.data.codes[0]} : null
}

// The same test as analysis.biomes.selection.select_tiles.
function fade_unchosen(model, ranges) {
  const view = tiles_in_view(model)
  if (!view) return
  const {tiles, codes} = view
  const count = codes.shape[1]
  const alpha = new Uint8Array(count).fill(255)
  const faded = model.faded_alpha
  ranges.forEach(([low, high], k) => {
    if (low === 0 && high === 100) return
    for (let tile = 0, at = k * count; tile < count; tile++, at++) {
      if (codes[at] < 2 * low || codes[at] > 2 * high) alpha[tile] = faded
    }
  })
  const [pixels] = model.image.data.image
  const bytes = new Uint8Array(pixels.buffer, pixels.byteOffset, pixels.byteLength)
  for (let i = 0; i < tiles.length; i++) if (tiles[i] !== NO_TILE) bytes[4 * i + 3] = alpha[tiles[i]]
  model.image.change.emit()
}

// The part of the view that holds tiles, thinned to a small map's size, northmost row first.
function thumbnail(tiles) {
  const [rows, columns] = tiles.shape
  let [left, right, bottom, top] = [columns, 0, rows, 0]
  for (let row = 0; row < rows; row += 2) {
    for (let column = 0; column < columns; column += 2) {
      if (tiles[row * columns + column] === NO_TILE) continue
      left = Math.min(left, column), right = Math.max(right, column)
      bottom = Math.min(bottom, row), top = Math.max(top, row)
    }
  }
  const step = Math.max(1, (right - left) / SMALL_MAP_PIXELS, (top - bottom) / SMALL_MAP_PIXELS)
  const [width, height] = [right - left, top - bottom].map((span) => Math.max(1, Math.floor(span / step)))
  const picks = Int32Array.from({length: width * height}, (_, i) => {
    const [row, column] = [top - Math.floor(i / width) * step, left + (i % width) * step]
    return tiles[Math.floor(row) * columns + Math.floor(column)] ?? NO_TILE
  })
  return {picks, width, height}
}

function paint_small_maps(model, canvases) {
  const view = tiles_in_view(model)
  if (!view) return
  const {picks, width, height} = thumbnail(view.tiles)
  canvases.forEach((canvas, k) => {
    const ramp = model.ramps[k]
    const first = k * view.codes.shape[1]
    const image = new ImageData(width, height)
    const pixels = new Uint32Array(image.data.buffer)
    for (let i = 0; i < picks.length; i++) if (picks[i] !== NO_TILE) pixels[i] = ramp[view.codes[first + picks[i]]]
    Object.assign(canvas, {width, height}).getContext("2d").putImageData(image, 0, 0)
  })
}

function slider([name, colour], moved) {
  const inputs = ["lowest", "highest"].map((end) =>
    element("input", {type: "range", min: 0, max: 100, ariaLabel: `${name}, ${end} probability`}))
  const [label, values] = [element("span", {className: "name"}, name), element("output")]
  const node = element("div", {className: "slider"}, label, element("div", {className: "track"}, ...inputs), values)
  node.style.setProperty("--colour", colour)
  const read = () => inputs.map((input) => input.valueAsNumber)
  function write([low, high]) {
    [inputs[0].value, inputs[1].value] = [low, high]
    values.textContent = `${low}–${high}%`
    node.style.setProperty("--low", `${low}%`)
    node.style.setProperty("--high", `${high}%`)
    node.classList.toggle("narrowed", low > 0 || high < 100)
    inputs[0].style.zIndex = low > 50 ? 1 : 0 // where the handles meet, the one that can move is on top
  }
  inputs.forEach((input, end) => input.addEventListener("input", () => {
    const [low, high] = read()
    write(end ? [low, Math.max(low, high)] : [Math.min(low, high), high])
    moved()
  }))
  return {node, read, write}
}

export function render({model}) {
  const read = () => sliders.map((one) => one.read())
  const sliders = model.colours.map((entry) => slider(entry, () => { model.ranges = read() }))
  const clear = element("button", {className: "clear"}, "Reset")
  clear.onclick = () => { model.ranges = sliders.map(() => [0, 100]) }
  const [area, share] = [element("output", {ariaLabel: "Selected area"}), element("span", {className: "note"})]

  const canvases = model.colours.map(() => element("canvas", {width: 3, height: 2}))
  const maps = model.colours.map(([name], k) => {
    const button = element("button", {}, canvases[k], element("span", {className: "name"}, name))
    button.onclick = () => { model.shown_class = model.shown_class === k ? -1 : k }
    return button
  })
  const grid = element("div", {className: "maps"}, ...maps)
  grid.style.setProperty("--columns", Math.min(4, Math.ceil(Math.sqrt(maps.length))))

  function show_ranges() {
    sliders.forEach((one, k) => one.write(model.ranges[k]))
    clear.disabled = model.ranges.every(([low, high]) => low === 0 && high === 100)
  }
  function show_text() {
    [area.textContent, share.textContent] = [model.area, model.share]
    maps.forEach((button, k) => { button.ariaPressed = k === model.shown_class })
  }
  model.on("ranges", () => { show_ranges(); fade_unchosen(model, read()) })
  model.on(["area", "share", "shown_class"], show_text)
  model.in_view.properties.data.change.connect(() => {
    paint_small_maps(model, canvases)
    fade_unchosen(model, read())
  })
  show_ranges()
  show_text()

  return element("div", {className: "panel"},
    element("section", {className: "sliders"},
      element("header", {}, element("h2", {}, "Select by probability"), clear),
      element("p", {className: "area"}, area, share),
      element("div", {className: "list"}, ...sliders.map((one) => one.node))),
    element("section", {},
      element("header", {}, element("h2", {}, "Each class"), element("span", {className: "note"}, "Pale 0%, deep 100%")),
      grid))
}
