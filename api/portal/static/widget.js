// <fixbase-search>: the search box and its results inside a page of any site. docs/other-portals.md lists its attributes.

(() => {
  const HOME = document.currentScript.src.replace(/\/widget\.js([?#].*)?$/, "");
  const FILTERS = ["tag", "collection", "source", "language", "solved", "limit"];

  class FixbaseSearch extends HTMLElement {
    static observedAttributes = ["query"];
    #search;

    async connectedCallback() {
      if (this.shadowRoot) return;
      const root = this.attachShadow({ mode: "open" });
      root.innerHTML = `
        <link rel="stylesheet">
        <form class="search" role="search" hidden>
          <textarea aria-label="An error or a log" spellcheck="false"></textarea>
          <div class="search-bar"><button class="primary">Find the fix</button></div>
        </form>
        <div id="results" aria-live="polite"></div>`;
      const [styles, form, results] = root.children;
      styles.href = `${HOME}/static/results.css`;
      form.querySelector("textarea").placeholder = this.getAttribute("placeholder") ?? "Paste an error, or drop a log file";
      let shared;
      try {
        shared = await import(`${HOME}/static/results.js`);
      } catch {
        results.textContent = `fixbase cannot be used from ${location.origin}. List that in FIXBASE_CORS_ORIGINS.`;
        return;
      }

      const load = async ({ log, line, signal }) => {
        const options = new URLSearchParams(line ? { line } : {});
        for (const name of FILTERS.filter((name) => this.hasAttribute(name))) {
          for (const value of (this.getAttribute(name) || "true").split(",")) options.append(name, value.trim());
        }
        const response = await this.#send(`/widget?${options}`, "text/plain", log, signal);
        if (!response.ok) throw new Error(await shared.reasonFor(response));
        return response.text();
      };
      const show = (html) => {
        results.innerHTML = html; // sanitised by the server, as for its own pages
        for (const link of results.querySelectorAll("a")) link.target = "_blank";
      };
      this.#search = shared.handleSearches({ form, results, dropZone: form, load, show });
      shared.handleVotes(root, ({ helped, ...vote }) =>
        helped
          ? this.#send("/v1/feedback", "application/json", JSON.stringify({ ...vote, helped: helped === "true" }))
          : this.#send(`/v1/feedback?${new URLSearchParams(vote)}`, "text/plain", null, null, "DELETE"),
      );
      form.hidden = false;
      this.attributeChangedCallback();
    }

    attributeChangedCallback() {
      if (!this.#search || !this.getAttribute("query")) return;
      const box = this.shadowRoot.querySelector("textarea");
      box.value = this.getAttribute("query");
      box.dispatchEvent(new Event("input"));
      this.#search();
    }

    #send(path, type, body, signal, method = "POST") {
      const key = this.getAttribute("key");
      const headers = { "Content-Type": type, ...(key && { Authorization: `Bearer ${key}` }) };
      return fetch((this.getAttribute("server") ?? HOME).replace(/\/$/, "") + path, { method, headers, body, signal });
    }
  }

  if (!customElements.get("fixbase-search")) customElements.define("fixbase-search", FixbaseSearch);
})();
