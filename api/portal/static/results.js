// Behaviour that the portal and the widget share: the box, copy buttons and feedback.

const LONG_PASTE = 200_000; // a browser takes seconds to lay out more than this in a box

export function addCopyButtons(root) {
  for (const block of root.querySelectorAll(".prose pre:not(.code > pre)")) {
    const frame = Object.assign(document.createElement("div"), { className: "code" });
    const button = Object.assign(document.createElement("button"), { type: "button", className: "copy", textContent: "Copy" });
    button.addEventListener("click", async () => {
      button.textContent = (await copy(block)) ? "Copied" : "Selected";
      setTimeout(() => (button.textContent = "Copy"), 1500);
    });
    block.replaceWith(frame);
    frame.append(block, button);
  }
}

async function copy(block) {
  try {
    // Without its last line end, a pasted command waits for Enter.
    await navigator.clipboard.writeText(block.textContent.trimEnd());
    return true;
  } catch {
    getSelection().selectAllChildren(block); // plain HTTP has no clipboard API
    return document.execCommand("copy");
  }
}

// `send(fields, form)` sends one vote and returns the response. An empty `helped` withdraws the vote.
export function handleVotes(root, send) {
  root.addEventListener("submit", async (event) => {
    const form = event.target;
    if (!form.matches(".vote")) return;
    event.preventDefault();
    const fields = { ...Object.fromEntries(new FormData(form)), helped: event.submitter.value };
    const status = form.querySelector("output") ?? form.appendChild(document.createElement("output"));
    try {
      const response = await send(fields, form);
      if (!response.ok) throw new Error(await reasonFor(response));
      const solution = (await response.json()).solutions.find(({ id }) => id === fields.solution_id);
      for (const button of form.querySelectorAll("button")) {
        const isOwn = button.dataset.helped === fields.helped;
        button.setAttribute("aria-pressed", isOwn);
        button.value = isOwn ? "" : button.dataset.helped;
        if (solution) button.querySelector(".count").textContent = (button.dataset.helped === "true" ? solution.helped : solution.not_helped) || "";
      }
      status.textContent = fields.helped ? "Thanks" : "Withdrawn";
    } catch (error) {
      status.textContent = error.message;
    }
  });
}

export async function reasonFor(response) {
  if (response.headers.get("Content-Type")?.includes("json")) return (await response.json()).detail;
  if (response.status === 401) return "Your session has ended. Reload the page and sign in.";
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return page.querySelector("#detail")?.textContent ?? `The server answered ${response.status}. Try again.`;
}

// Makes a form search on Enter, on a paste and on a dropped file.
// `load({ log, line, signal })` fetches the results, and `show` is given what it returns.
export function handleSearches({ form, results, dropZone, load, show, onFile = () => {} }) {
  const box = form.querySelector("textarea");
  const placeholder = box.placeholder;
  let file = null;
  let running = null;
  // What the results on show are for. A pick names a line of that log, whatever has been typed since.
  let shown = results.firstElementChild ? { log: box.defaultValue, line: results.dataset.line } : null;

  async function search({ log = file ?? box.value, line, ...more } = {}) {
    if (!(log instanceof Blob || log.trim())) return box.focus();
    running?.abort();
    shown = { log, line };
    const { signal } = (running = new AbortController());
    results.setAttribute("aria-busy", "true");
    try {
      show(await load({ log, line, signal, ...more }));
      addCopyButtons(results);
      if (box.value.includes("\n")) box.scrollTo(0, 0);
    } catch (error) {
      if (signal.aborted) return;
      results.replaceChildren(problemNote(error));
    }
    results.removeAttribute("aria-busy");
  }

  // Puts a text or a file in the box, without searching. With nothing, it clears the results too.
  function put(log) {
    if (log.length > LONG_PASTE) log = new File([log], "the pasted log");
    useFile(log instanceof Blob ? log : null);
    box.value = file ? "" : log;
    if (log) return;
    running?.abort();
    results.replaceChildren();
    results.removeAttribute("aria-busy");
  }

  function useFile(chosen) {
    file = chosen;
    box.placeholder = file ? `Searching in ${file.name} (${Math.ceil(file.size / 1024).toLocaleString()} KB). Type or paste to start again.` : placeholder;
    onFile(file);
  }

  function searchIn(log) {
    put(log);
    search();
  }

  const searchAgain = (more) => results.firstElementChild && search({ ...(shown?.log === (file ?? box.value) && shown), ...more });

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    search();
  });
  form.addEventListener("change", ({ target }) => {
    if (target.type === "file" && target.files.length) searchIn(target.files[0]);
    if (target.type === "checkbox") searchAgain();
  });
  box.addEventListener("input", () => file && useFile(null));
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    search();
  });
  box.addEventListener("paste", (event) => {
    const text = event.clipboardData.getData("text");
    // A paste into what was just searched is the next error, not more of this one.
    if (box.value === shown?.log && box.selectionStart === box.selectionEnd) box.select();
    if (text.length > LONG_PASTE) {
      event.preventDefault();
      searchIn(text);
    } else if (box.selectionEnd - box.selectionStart === box.value.length) {
      setTimeout(() => search()); // once the paste is in the box
    }
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    dropZone.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      form.classList.toggle("dropping", type === "dragover");
      if (type === "drop") searchIn(event.dataTransfer.files[0]);
    });
  }
  results.addEventListener("click", (event) => {
    const pick = event.target.closest("a[data-line]");
    if (!pick || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    search({ log: shown.log, line: pick.dataset.line });
  });
  return { search, searchAgain, put };
}

export function problemNote(error) {
  const textContent = error instanceof TypeError ? "The server cannot be reached. Try again." : error.message;
  return Object.assign(document.createElement("p"), { className: "note bad", role: "alert", textContent });
}
