// Keeps the latest entry in sight, unless the user has scrolled away from it.

import { byId } from "./dom.js";

const SLACK_PX = 4;

export class Scrolling {
  #scroller = byId("scroller");
  #isFollowing = true;
  #top = 0;

  constructor() {
    const resizes = new ResizeObserver(() => (this.#isFollowing ? this.follow() : this.#look()));
    resizes.observe(this.#scroller);
    resizes.observe(byId("column"));
    this.#scroller.addEventListener("scroll", () => this.#look());
    // What the user unfolds must not be scrolled out from under them.
    this.#scroller.addEventListener("click", ({ target }) => {
      if (!target.closest("summary, .head, .more")) return;
      this.#isFollowing = false;
      setTimeout(() => this.#look(), 100);
    });
    byId("latest").onclick = () => {
      this.follow();
      this.#scroller.focus();
    };
  }

  follow() {
    this.#set(true);
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#top = this.#scroller.scrollTop;
  }

  page(direction) {
    this.#scroller.scrollBy(0, direction * this.#scroller.clientHeight * 0.85);
  }

  #look() {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    const isAtEnd = scrollHeight - scrollTop - clientHeight <= SLACK_PX;
    this.#set(isAtEnd || (this.#isFollowing && scrollTop >= this.#top));
    this.#top = scrollTop;
  }

  #set(isFollowing) {
    this.#isFollowing = byId("latest").hidden = isFollowing;
    this.#scroller.classList.toggle("following", isFollowing);
  }
}
