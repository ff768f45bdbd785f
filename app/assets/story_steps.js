// See app/views/story/editor.py.
const ACTIONS = { // their labels and the paths of their icons
  play: ["Present from", "M6 4l8 5-8 5z"],
  up: ["Move up", "M9 14V4M5 8l4-4 4 4"],
  down: ["Move down", "M9 4v10M5 10l4 4 4-4"],
  edit: ["Edit", "M3.5 14.5l.7-3.2 7.6-7.6 2.5 2.5-7.6 7.6z"],
  delete: ["Delete", "M5 5l8 8M13 5l-8 8"],
}

export function render({model}) {
  const list = Object.assign(document.createElement("ol"), {className: "steps"})
  let last // the button to give the focus back to, so that a step can be moved by keyboard

  function item([title, caption], index, {length}) {
    const [row, text, note] = ["li", "div", "p"].map((tag) => document.createElement(tag))
    text.append(title, Object.assign(note, {className: "note", textContent: caption}))
    row.append(text)
    const barred = {up: index === 0, down: index === length - 1, delete: length === 1}
    for (const [action, [label, path]] of Object.entries(ACTIONS)) {
      row.append(Object.assign(document.createElement("button"), {
        innerHTML: `<svg viewBox="0 0 18 18"><path d="${path}"/></svg>`,
        name: action,
        title: `${label} step ${index + 1}`,
        disabled: barred[action] ?? false,
        onclick() {
          if (action === "play") document.documentElement.requestFullscreen?.().catch(() => {})
          last = {up: [index - 1, action], down: [index + 1, action]}[action]
          model.send_msg({action, index})
        },
      }))
    }
    return row
  }
  function update() {
    list.replaceChildren(...model.steps.map(item))
    if (last) list.children[last[0]]?.querySelector(`[name=${last[1]}]`).focus()
  }
  model.on("steps", update)
  update()
  return list
}
