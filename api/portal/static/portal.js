// Every page works without this. It keeps the paste in the box, and spares the reloads.

const { addCopyButtons, handleSearches, handleVotes, reasonFor } = await import(`./results.js${new URL(import.meta.url).search}`);

const form = document.querySelector("#search");
if (form) setUpSearch(form, form.querySelector("textarea"), document.querySelector("#results"));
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

function setUpSearch(form, box, results) {
  const attach = form.querySelector(".attach");

  async function load({ log, line, signal }) {
    const body = new FormData(form);
    body.delete("q");
    body.set("file", log instanceof Blob ? log : new Blob([log]));
    if (line) body.set("line", line);
    const response = await fetch(form.action, { method: "POST", headers: { Accept: "text/html" }, body, signal });
    if (!response.ok) throw new Error(await reasonFor(response));
    // A short query is redirected to an address that can be shared.
    return { url: response.url, page: new DOMParser().parseFromString(await response.text(), "text/html") };
  }

  function show({ url, page }) {
    const state = { html: page.querySelector("#results").innerHTML, title: page.title, echo: page.querySelector("textarea").value };
    history[url === location.href && results.firstChild ? "replaceState" : "pushState"](state, "", url);
    restore(state);
    const verdict = results.querySelector(".verdict");
    document.querySelector("#status").textContent = verdict?.innerText ?? "";
    if (matchMedia("(pointer: coarse)").matches) verdict?.focus(); // which puts the keyboard away
  }

  function restore({ html, title }) {
    results.innerHTML = html;
    document.title = title;
    addCopyButtons(results);
  }

  function onFile(file) {
    attach.classList.toggle("chosen", Boolean(file));
    attach.querySelector("span").textContent = file?.name ?? "Log file…";
    attach.querySelector("input").value = "";
  }

  handleSearches({ form, results, dropZone: document, load, show, onFile });
  // The results of a long paste have no address, so Back finds them in the history entry.
  if (history.state && !results.firstChild) restore(history.state);
  addEventListener("popstate", ({ state }) => {
    if (!state) return location.hash || location.reload();
    box.value = state.echo;
    box.dispatchEvent(new Event("input"));
    restore(state);
  });
}
