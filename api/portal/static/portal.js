// Every page works without this. It keeps the paste in the box, and spares the reloads.

const { addCopyButtons, handleSearches, handleVotes, reasonFor } = await import(`./results.js${new URL(import.meta.url).search}`);

const form = document.querySelector("#search");
// Back may show a page from the browser's cache, with the votes and results of the time when it was left.
const [arrival] = performance.getEntriesByType("navigation");
const isFromCache = arrival?.type === "back_forward" && arrival.transferSize === 0;
const mayReload = !document.querySelector("form.editor"); // which may hold what was typed
addEventListener("pageshow", ({ persisted }) => persisted && mayReload && location.reload());
if (form) setUpSearch(form, form.querySelector("textarea"), document.querySelector("#results"));
else if (isFromCache && mayReload) location.reload();

addCopyButtons(document);
handleVotes(document, (fields, { action }) =>
  fetch(action, { method: "POST", headers: { Accept: "application/json" }, body: new URLSearchParams(fields) }),
);

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.closest("form.editor")?.requestSubmit();
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, textarea")) return;
  event.preventDefault();
  if (form) form.querySelector("textarea").select();
  else document.querySelector(".brand").click();
});
document.documentElement.dataset.ready = "";

// Each search is an entry of the browser's history. The entry holds the question and never the answer, so Back,
// Forward and a reload ask again. The browser may write an entry to disk, so its text is the server's redacted copy.
function setUpSearch(form, box, results) {
  const attach = form.querySelector(".attach");
  const ticks = [...form.querySelectorAll("[type=checkbox]")];
  const nameOf = ({ name, value }) => `${name}=${value}`;
  const logs = new Map(); // as they were given, by entry, for as long as this page lives
  const searches = handleSearches({ form, results, dropZone: document, load, show, onFile });

  async function load({ log, line, signal, entry }) {
    const body = new FormData(form);
    body.delete("q");
    body.set("file", log instanceof Blob ? log : new Blob([log]));
    body.set("visit", entry ? "again" : "first");
    if (line) body.set("line", line);
    const response = await fetch(form.action, { method: "POST", headers: { Accept: "text/html" }, body, signal });
    if (!response.ok) throw new Error(await reasonFor(response));
    return { log, entry, page: new DOMParser().parseFromString(await response.text(), "text/html") };
  }

  function show({ log, entry, page }) {
    if (!entry) remember(page, log);
    else if (entry.excerpt && !logs.has(entry.key)) keepExcerpt(page, entry.excerpt);
    results.replaceChildren(...page.querySelector("#results").childNodes);
    document.title = page.title;
    const verdict = results.querySelector(".verdict");
    document.querySelector("#status").textContent = verdict?.innerText ?? "";
    if (!entry && matchMedia("(pointer: coarse)").matches) verdict?.focus(); // which puts the keyboard away
  }

  function remember(page, log) {
    const { address, line, cut } = page.querySelector("#results").dataset;
    const entry = {
      key: Math.random(),
      text: page.querySelector("textarea").defaultValue,
      line: line || null,
      ticked: ticks.filter((tick) => tick.checked).map(nameOf),
      // Of a log that is too long for the box, the failure is kept, and the lines around it.
      excerpt: cut === undefined ? null : page.querySelector(".failure")?.outerHTML,
    };
    const last = history.state;
    const isSame = !last || (last.text === entry.text && last.line === entry.line && `${last.ticked}` === `${entry.ticked}`);
    history[isSame ? "replaceState" : "pushState"](entry, "", address);
    if (log) logs.set(entry.key, log);
  }

  function keepExcerpt(page, excerpt) {
    const kept = page.createRange().createContextualFragment(excerpt);
    for (const pick of kept.querySelectorAll("[data-line]")) delete pick.dataset.line; // the log is gone, so links they stay
    page.querySelector(".failure")?.replaceWith(kept);
  }

  function revisit(entry) {
    if (!entry.ticked.every((name) => ticks.map(nameOf).includes(name))) return location.reload();
    for (const tick of ticks) tick.checked = entry.ticked.includes(nameOf(tick));
    const log = logs.get(entry.key);
    const line = entry.excerpt && !log ? new URLSearchParams(location.search).get("line") : entry.line;
    searches.put(log ?? entry.text);
    if (log || entry.text) return searches.search({ line, entry });
    document.title = "Search · fixbase";
    box.focus();
  }

  function onFile(file) {
    attach.classList.toggle("chosen", Boolean(file));
    attach.querySelector("span").textContent = file?.name ?? "Log file…";
    attach.querySelector("input").value = "";
  }

  if (!history.state) remember(document);
  else if (isFromCache || history.state.excerpt || history.state.text !== box.defaultValue) revisit(history.state);
  addEventListener("popstate", ({ state }) => state && revisit(state));
  document.addEventListener("paste", (event) => {
    const text = event.clipboardData.getData("text");
    if (event.target.closest?.("input, textarea") || !text.trim()) return;
    searches.put(text);
    searches.search();
  });
}
