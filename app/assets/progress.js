// See app/views/pending.py.
export function render({model, view}) {
  const [box, label, bar, cancel] = ["div", "span", "progress", "button"].map((tag) => document.createElement(tag))
  box.className = "progress"
  box.append(label, bar, cancel)
  Object.assign(label, {className: "note", role: "status"})
  Object.assign(cancel, {textContent: "Cancel", onclick: () => model.send_msg("cancel")})
  function update() {
    label.textContent = model.title + (model.percent ? ` · ${model.percent}%` : "…")
    if (model.percent) bar.value = model.percent / 100
    else bar.removeAttribute("value")
  }
  model.on(["title", "percent"], update)
  update()
  const page = view.model.document
  const announce = () => setTimeout(() => model.send_msg("shown"))
  if (page.is_idle) announce()
  else page.idle.connect(announce)
  return box
}
