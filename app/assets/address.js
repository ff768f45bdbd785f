// See app/views/frame/address.py.
const REST_MS = 300 // browsers refuse an address that changes more often

// Only a move to another page, or into or out of the story, is one that Back should undo.
function place(query) {
  const given = new URLSearchParams(query)
  return JSON.stringify([given.get("study"), given.get("page"), given.has("step")])
}

export function render({model}) {
  let waiting, timer
  function settle() {
    clearTimeout(timer)
    if (waiting !== undefined) history.replaceState(null, "", `./?${waiting}`)
    waiting = undefined
  }
  model.on("query", () => {
    if (place(model.query) === place(location.search)) {
      if (waiting === undefined) timer = setTimeout(settle, REST_MS)
      waiting = model.query
    } else {
      settle()
      history.pushState(null, "", `./?${model.query}`)
    }
  })
  addEventListener("popstate", () => {
    waiting = undefined
    model.query = location.search.slice(1)
  })
  addEventListener("beforeunload", (event) => model.unsaved && event.preventDefault())

  model.on("msg:custom", async () => {
    settle()
    try {
      await navigator.clipboard.writeText(location.href)
    } catch { // the clipboard is closed to plain HTTP from another computer
      return prompt("Copy this link:", location.href)
    }
    const toast = document.body.appendChild(document.createElement("p"))
    Object.assign(toast, {className: "toast", role: "status", textContent: "Link copied"})
    setTimeout(() => toast.remove(), 2000)
  })

  if (model.query) history.replaceState(null, "", `./?${model.query}`)
}
