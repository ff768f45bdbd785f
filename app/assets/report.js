// Draws the report's figures, each in the element that has its id.
// They are canvases, and a printer needs more pixels than most screens have.
Object.defineProperty(window, "devicePixelRatio", {value: Math.max(2, devicePixelRatio), configurable: true})
const plots = JSON.parse(document.getElementById("plots").textContent)
const ids = plots.roots.map((root) => root.id)
await document.fonts.ready
await Bokeh.embed.embed_items({plots}, [{docid: "plots", roots: Object.fromEntries(ids.map((id) => [id, id])), root_ids: ids}])
offerDownloads(document.body.dataset)
