// The project's conversations. On a narrow screen they are in a drawer.

import { ask } from "./api.js";
import { byId, make, withAttributes } from "./dom.js";
import { age, printable } from "./text.js";

const POLL_MS = 4000; // other conversations go on without telling this page
const SOON_MS = 150;
const LISTED = 200;

export class Sidebar {
  #list = byId("conversations");
  #search = byId("search");
  #current = "";
  #drawn = "";
  #asked = 0;
  #timer;

  constructor() {
    this.#search.oninput = () => this.refreshSoon();
    byId("drawer").onclick = () => this.showDrawer(true);
    byId("shade").onclick = () => this.showDrawer(false);
    byId("sidebar").addEventListener("keydown", (event) => this.#move(event));
    this.#list.onclick = ({ target }) => target.closest("a") && this.showDrawer(false);
    matchMedia("(max-width: 760px)").onchange = () => this.showDrawer(false);
    document.addEventListener("visibilitychange", () => this.refreshSoon());
  }

  get isDrawerOpen() {
    return byId("drawer").ariaExpanded === "true";
  }

  showDrawer(isOpen) {
    byId("drawer").ariaExpanded = byId("main").inert = isOpen;
    byId("app").classList.toggle("drawer-open", isOpen);
    if (isOpen) byId("new").focus();
  }

  focusSearch() {
    if (byId("drawer").offsetParent) this.showDrawer(true);
    this.#search.focus();
    this.#search.select();
  }

  setCurrent(session) {
    this.#current = session;
    this.refreshSoon();
  }

  refreshSoon(delay = SOON_MS) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#refresh(), delay);
  }

  async #refresh() {
    if (document.hidden || byId("app").hidden) return;
    this.refreshSoon(POLL_MS);
    const [number, words] = [++this.#asked, this.#search.value.trim()];
    const found = await ask(`/api/sessions?${new URLSearchParams({ q: words, limit: LISTED })}`).catch(() => null);
    if (!found || number !== this.#asked) return;
    byId("no-conversations").textContent = found.sessions.length ? "" : words ? "Nothing matches." : "No conversations yet.";
    this.#draw(found.sessions.map(({ id, title, state, updated }) => ({ id, title, state, when: age(updated) })));
  }

  #draw(rows) {
    const wanted = JSON.stringify([rows, this.#current]);
    if (wanted === this.#drawn) return;
    this.#drawn = wanted;
    const focused = this.#list.contains(document.activeElement) && document.activeElement.hash;
    this.#list.replaceChildren(...rows.map((row) => make("li", this.#link(row))));
    const links = [...this.#list.querySelectorAll("a")];
    // The list is one stop for Tab, and the arrows move within it.
    const stop = links.find((link) => (focused ? link.hash === focused : link.ariaCurrent)) ?? links[0];
    if (stop) stop.tabIndex = 0;
    if (focused) stop?.focus();
  }

  #link({ id, title, state, when }) {
    const name = printable(title) || "Untitled";
    const link = make("a", make("span.title", name), make(`span.state.${state}`, state === "idle" ? when : state));
    if (id === this.#current) link.ariaCurrent = "page";
    return withAttributes(link, { href: `#${new URLSearchParams({ session: id })}`, title: name, tabindex: -1 });
  }

  #move(event) {
    const stops = [this.#search, ...this.#list.querySelectorAll("a")];
    if (event.key === "Enter" && event.target === this.#search) {
      event.preventDefault();
      return stops[1]?.click();
    }
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    stops[stops.indexOf(event.target) + step]?.focus();
  }
}
