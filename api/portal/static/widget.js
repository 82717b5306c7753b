// <fixbase-search>: the search box and its results inside a page of any site. docs/other-portals.md lists its attributes.

(() => {
  const HOME = document.currentScript.src.replace(/\/widget\.js([?#].*)?$/, "");
  const FILTERS = ["tag", "collection", "source", "language", "solved", "limit"];
  const LISTS = ["tag", "collection"];

  class FixbaseSearch extends HTMLElement {
    static observedAttributes = ["query", ...FILTERS];
    #shared;
    #searches;

    async connectedCallback() {
      if (this.shadowRoot) return;
      const root = this.attachShadow({ mode: "open" });
      root.innerHTML = `
        <link rel="stylesheet">
        <div class="widget" part="frame">
          <form class="search" role="search" hidden>
            <textarea aria-label="An error or a log" spellcheck="false"></textarea>
            <div class="search-bar"><button class="primary">Find the fix</button></div>
          </form>
          <div id="results" aria-live="polite"></div>
          <div id="opened" hidden><button class="quiet back">← Back to the results</button><div></div></div>
        </div>`;
      const [form, results] = root.querySelector(".widget").children;
      root.querySelector("link").href = `${HOME}/static/results.css`;
      form.querySelector("textarea").placeholder = this.getAttribute("placeholder") ?? "Paste an error, or drop a log file";
      try {
        this.#shared = await import(`${HOME}/static/results.js`);
      } catch {
        results.textContent = `fixbase cannot be used from ${location.origin}. List that in FIXBASE_CORS_ORIGINS.`;
        return;
      }

      const load = ({ log, line, signal, isAgain }) => {
        const options = new URLSearchParams([...this.#filters(), ...Object.entries({ line, visit: isAgain && "again" }).filter(([, value]) => value)]);
        return this.#html(`/widget?${options}`, { method: "POST", body: log, signal });
      };
      const show = (html) => {
        this.#fill(results, html);
        this.#showRecord(false);
      };
      this.#searches = this.#shared.handleSearches({ form, results, dropZone: form, load, show });
      this.#shared.handleVotes(root, ({ helped, ...vote }) =>
        helped
          ? this.#send("/v1/feedback", { method: "POST", body: JSON.stringify({ ...vote, helped: helped === "true" }) }, "application/json")
          : this.#send(`/v1/feedback?${new URLSearchParams(vote)}`, { method: "DELETE" }),
      );
      root.addEventListener("click", (event) => {
        const link = event.target.closest("a[data-record]");
        if (!link || event.ctrlKey || event.metaKey) return;
        event.preventDefault();
        this.#open(link.dataset.record);
      });
      root.querySelector(".back").addEventListener("click", () => {
        this.#showRecord(false);
        this.#searches.searchAgain({ isAgain: true }); // for the votes given meanwhile
      });
      form.hidden = false;
      this.attributeChangedCallback("query");
    }

    attributeChangedCallback(name) {
      if (name !== "query") return this.#searches?.searchAgain();
      if (!this.#searches || !this.getAttribute("query")) return;
      this.#searches.put(this.getAttribute("query"));
      this.#searches.search();
    }

    // An empty attribute filters nothing, as templates leave it so. `solved` alone is the exception.
    *#filters() {
      for (const name of FILTERS.filter((name) => this.hasAttribute(name))) {
        const given = this.getAttribute(name).trim() || (name === "solved" ? "true" : "");
        for (const value of LISTS.includes(name) ? given.split(",") : [given]) if (value.trim()) yield [name, value.trim()];
      }
    }

    // A record opens in here, since the reader may have no key of their own for the portal.
    async #open(path) {
      const place = this.shadowRoot.querySelector("#opened > div");
      try {
        this.#fill(place, await this.#html(`/widget${path}`));
      } catch (error) {
        place.replaceChildren(this.#shared.problemNote(error));
      }
      this.#showRecord(true);
      this.shadowRoot.querySelector(".back").focus();
    }

    #showRecord(isShown) {
      this.shadowRoot.querySelector("#opened").hidden = !isShown;
      this.shadowRoot.querySelector("#results").hidden = isShown;
    }

    #fill(place, html) {
      place.innerHTML = html; // sanitised by the server, as for its own pages
      for (const link of place.querySelectorAll("a")) link.target = "_blank";
      this.#shared.addCopyButtons(place);
    }

    async #html(path, request) {
      const response = await this.#send(path, request);
      if (!response.ok) throw new Error(await this.#shared.reasonFor(response));
      return response.text();
    }

    #send(path, request, type = "text/plain") {
      const key = this.getAttribute("key");
      const headers = { "Content-Type": type, ...(key && { Authorization: `Bearer ${key}` }) };
      return fetch((this.getAttribute("server") || HOME).replace(/\/$/, "") + path, { ...request, headers });
    }
  }

  if (!customElements.get("fixbase-search")) customElements.define("fixbase-search", FixbaseSearch);
})();
