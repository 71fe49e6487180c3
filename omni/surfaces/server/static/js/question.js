// An open question. No choice has a key of its own or takes the focus, so typing can never approve anything.

import { diffRows, diffView } from "./diff.js";
import { announce, button, byId, hasKeyboard, make, withAttributes } from "./dom.js";
import { revealed } from "./text.js";

const READING_MS = 500; // a press this soon after the question appeared was meant for something else

export class QuestionPanel {
  #panel = byId("question");
  #question = null;
  #words = { id: "", text: "" }; // outlives a replay of the same question
  #send;
  #composer;

  constructor(send, composer) {
    this.#send = send;
    this.#composer = composer;
    this.#panel.addEventListener("keydown", (event) => this.#moveAmongChoices(event));
  }

  get isOpen() {
    return this.#question !== null;
  }

  focus() {
    this.#panel.querySelector(".choices button").focus();
  }

  reset() {
    if (this.#panel.contains(document.activeElement)) this.#composer.focus();
    this.#question = null;
    this.#panel.hidden = true;
    this.#panel.replaceChildren();
  }

  take(event) {
    if (event.type === "question") this.#show(event);
    if (event.type !== "question.answered" || event.id !== this.#question?.id) return;
    // It timed out, or was answered elsewhere, while the user was writing.
    if (this.#words.text !== this.#question.draft) this.#composer.giveBack(this.#words.text);
    this.#words = { id: "", text: "" };
    this.reset();
  }

  #show(question) {
    this.reset();
    this.#question = question;
    if (this.#words.id !== question.id) this.#words = { id: question.id, text: question.draft };
    const field = this.#field(question);
    const title = withAttributes(make("h2", revealed(question.title)), { id: "question-title" });
    const reason = question.reason && make("p.quiet", revealed(`It asks because ${question.reason}.`));
    const command = question.command && make("pre.asked", revealed(question.command));
    const diff = question.diff && diffView(diffRows(question.diff, { isNamed: true }));
    const detail = withAttributes(make("div.detail", title, reason, command, diff), { tabindex: 0, role: "group", "aria-label": "What is asked" });
    const below = make("p.below", "↓ There is more below");
    detail.onscroll = () => (below.hidden = detail.scrollHeight - detail.scrollTop - detail.clientHeight < 4);
    new ResizeObserver(detail.onscroll).observe(detail);
    const label = question.takes_text ? "Answer" : "Refuse";
    const words = make("div.words", field, button("button", label, () => this.#answerInWords(field)));
    this.#panel.replaceChildren(detail, below, this.#choices(question, field), words);
    this.#panel.classList.toggle("open-ended", question.takes_text);
    this.#panel.hidden = false;
    announce(question.title);
    if (question.takes_text && this.#composer.isAtRest && hasKeyboard()) field.focus();
  }

  #choices({ choices, takes_text }, field) {
    const buttons = choices.map(({ key, label }, index) => {
      const name = index || takes_text ? "button" : "button.primary";
      const choice = button(name, revealed(label), () => {
        if (choice.ariaDisabled !== "true") this.#answer(key, key === "n" && !takes_text ? field.value.trim() : "");
      });
      choice.ariaDisabled = true;
      setTimeout(() => (choice.ariaDisabled = false), READING_MS);
      return choice;
    });
    return make("div.choices", ...buttons);
  }

  #field({ takes_text, draft }) {
    const label = takes_text ? "Your answer" : "Why not, or what to do instead";
    const field = withAttributes(make("textarea"), { rows: draft ? 6 : 1, "aria-label": label, placeholder: label });
    field.value = this.#words.text;
    field.oninput = () => (this.#words.text = field.value);
    field.onkeydown = (event) => {
      const sends = draft ? event.ctrlKey || event.metaKey : !event.shiftKey;
      if (event.key !== "Enter" || !sends || event.isComposing) return;
      event.preventDefault();
      if (field.value.trim()) this.#answerInWords(field);
    };
    return field;
  }

  #answerInWords(field) {
    this.#answer("n", field.value.trim());
  }

  #answer(choice, text) {
    const { id, draft } = this.#question;
    if (this.#send({ type: "answer", id, choice, text })) this.#words.text = draft;
  }

  #moveAmongChoices(event) {
    if (!event.target.matches(".choices button")) return;
    if (event.repeat && event.key !== "Tab") return event.preventDefault();
    if (event.key === "ArrowRight" || event.key === "ArrowDown") event.target.nextElementSibling?.focus();
    if (event.key === "ArrowLeft" || event.key === "ArrowUp") event.target.previousElementSibling?.focus();
  }
}
