// The keys that work anywhere on the page.

import { byId } from "./dom.js";

export function listenForKeys(conversation, sidebar) {
  const prompt = byId("prompt");

  function escape(target) {
    const isAside = sidebar.isDrawerOpen || target.matches("#sidebar *, #question textarea");
    if (!isAside) return conversation.interrupt();
    sidebar.showDrawer(false);
    prompt.focus();
  }

  function actionFor({ key, target, shiftKey, ctrlKey, metaKey }) {
    if (ctrlKey || metaKey) {
      if (key === "k") return () => sidebar.focusSearch();
      return shiftKey && key.toLowerCase() === "o" ? () => byId("new").click() : null;
    }
    if (key === "Escape") return () => escape(target);
    if (target !== prompt) return null;
    if (key === "Tab" && shiftKey && conversation.question.isOpen) return () => conversation.question.focus();
    if (key === "PageUp" || key === "PageDown") return () => conversation.scrolling.page(key === "PageUp" ? -1 : 1);
    return null;
  }

  addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.isComposing || !event.key || byId("app").hidden) return;
    const action = actionFor(event);
    if (action) {
      event.preventDefault();
      return action();
    }
    // Writing anywhere goes to the prompt.
    const isWriting = /^\S$/u.test(event.key) && !(event.ctrlKey || event.metaKey || event.altKey);
    if (isWriting && !event.target.matches("textarea, #search")) prompt.focus();
  });
}
