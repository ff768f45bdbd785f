// See app/views/start/drop.py.
export function render({model}) {
  const zone = document.createElement("div")
  zone.className = "drop"
  zone.innerHTML = `
    <label><input type="file" multiple aria-label="Choose files">
      <h2>Drop files or folders here, or <u>choose files</u></h2><p class="note"></p></label>
    <div class="progress" hidden><span class="note" role="status"></span><progress></progress>
      <button>Cancel</button></div>`
  const [chooser, hint, box, label, bar, cancel] =
    ["input", "p", ".progress", "span", "progress", "button"].map((part) => zone.querySelector(part))
  hint.textContent = model.hint

  function put(name, file, advanced) {
    return new Promise((resolve) => {
      const request = new XMLHttpRequest()
      request.open("PUT", `${model.address}?${new URLSearchParams({name})}`)
      request.upload.onprogress = (event) => advanced(event.loaded)
      request.onloadend = () => resolve(request.status === 200 ? "sent" : "failed")
      request.onabort = () => resolve("cancelled")
      cancel.onclick = () => request.abort()
      request.send(file)
    })
  }

  async function send(named) {
    if (!box.hidden || !named.length) return
    const total = named.reduce((sum, [, file]) => sum + file.size, 1)
    let done = 0, outcome
    box.hidden = false
    for (const [name, file] of named) {
      label.textContent = `Uploading ${name}`
      outcome = await put(name, file, (bytes) => { bar.value = (done + bytes) / total })
      if (outcome !== "sent") break
      done += file.size
    }
    box.hidden = true
    chooser.value = ""
    model.send_msg(outcome)
  }

  async function filesIn(entry) {
    if (/^(\.|~\$)/.test(entry.name)) return []
    if (entry.isFile) return [[entry.fullPath, await new Promise((got, lost) => entry.file(got, lost))]]
    const reader = entry.createReader(), found = []
    // A folder is listed a hundred entries at a time.
    for (let some; (some = await new Promise((got) => reader.readEntries(got))).length;) {
      for (const one of some) found.push(...await filesIn(one))
    }
    return found
  }

  chooser.onchange = () => send([...chooser.files].map((file) => [file.name, file]))
  zone.ondragover = (event) => { event.preventDefault(); zone.classList.add("over") }
  zone.ondragleave = () => zone.classList.remove("over")
  zone.ondrop = async (event) => {
    event.preventDefault()
    zone.classList.remove("over")
    const found = [...event.dataTransfer.items].filter((item) => item.kind === "file").map((item) => {
      const entry = item.webkitGetAsEntry(), file = item.getAsFile()
      return entry ? filesIn(entry) : [[file.name, file]]
    })
    send((await Promise.all(found)).flat())
  }
  return zone
}
