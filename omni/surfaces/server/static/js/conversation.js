// The conversation on the screen: gives its events to each part of the page, and keeps its id in the address.

import { Activity } from "./activity.js";
import { Composer } from "./composer.js";
import { Connection } from "./connection.js";
import { announce, byId } from "./dom.js";
import { Outbox } from "./outbox.js";
import { QuestionPanel } from "./question.js";
import { Scrolling } from "./scrolling.js";
import { Status } from "./status.js";
import { Progress } from "./steps.js";
import { isCommand, printable } from "./text.js";
import { useTheme } from "./theme.js";
import { Transcript } from "./transcript.js";

const UNTITLED = "New conversation";
const CHANGES_THE_LIST = ["turn.start", "session.idle", "question", "question.answered"];

const addressed = () => new URLSearchParams(location.hash.slice(1)).get("session") ?? "";

export class Conversation {
  composer = new Composer((text) => this.#submit(text));
  question = new QuestionPanel((command) => this.#send(command), this.composer);
  scrolling = new Scrolling();
  #transcript = new Transcript(byId("transcript"));
  #activity = new Activity();
  #outbox = new Outbox((text) => this.composer.giveBack(text));
  #parts = [this.#transcript, this.question, this.#activity, new Progress(), new Status((command) => this.#send(command))];
  #connection = null;
  #sidebar;
  #title = "";
  #hasCommanded = false; // a replay must not redo what a slash command did to the page

  constructor(sidebar) {
    this.#sidebar = sidebar;
    byId("stop").onclick = () => this.interrupt();
    addEventListener("online", () => this.#connection?.retryNow());
    document.addEventListener("visibilitychange", () => this.#connection?.retryNow());
    addEventListener("pagehide", () => this.#outbox.abandon(this.#connection?.state !== "live"));
  }

  /** Shows the one that the address names. */
  open() {
    if (this.#isConnected && addressed() && addressed() === this.#connection.session) return;
    this.leave();
    this.#reset();
    this.#connect(addressed());
    this.composer.focus();
  }

  startNew() {
    this.leave();
    if (addressed()) history.pushState(null, "", "/");
    this.open();
  }

  leave() {
    this.#outbox.abandon(this.#connection?.state !== "live");
    this.#connection?.close();
  }

  interrupt() {
    if (this.#activity.isBusy) this.#send({ type: "interrupt" });
  }

  get #isConnected() {
    return Boolean(this.#connection) && this.#connection.state !== "closed";
  }

  #connect(session) {
    this.#hasCommanded = false;
    this.#connection = new Connection(session, (frame) => this.#take(frame), (state) => this.#takeState(state));
    this.#sidebar.setCurrent(session);
    this.#showBanner("");
    this.#activity.take({ type: "waiting", what: "Opening" });
  }

  #send(command) {
    return this.#connection.send(command);
  }

  #submit(text) {
    this.#outbox.add(text);
    this.scrolling.follow();
    if (!this.#isConnected) this.#connect(addressed());
    this.#connection.retryNow();
    if (this.#connection.state === "live") this.#flush();
  }

  #flush() {
    this.#outbox.flush((text) => {
      if (!this.#send({ type: "submit", text })) return false;
      if (isCommand(text)) this.#transcript.addPrompt(text);
      this.#hasCommanded ||= isCommand(text);
      this.#activity.expectWork();
      return true;
    });
  }

  #reset() {
    for (const part of this.#parts) part.reset();
    this.#title = "";
    this.#showTitle();
    this.scrolling.follow();
  }

  #takeState(state) {
    if (state === "live") this.#flush();
    if (state !== "lost") return this.#showBanner("");
    this.#outbox.pause();
    this.#showBanner("The connection is lost. Reconnecting…", "Try now", () => this.#connection.retryNow());
  }

  #take(frame) {
    if (frame.type === "session.rewound" && this.#hasCommanded) this.composer.giveBack(this.#transcript.promptOf(frame.turn));
    if (frame.fatal) return this.#fail(frame.message);
    for (const part of [...this.#parts, this.#outbox]) part.take(frame);
    switch (frame.type) {
      case "server.hello":
        this.composer.menu.commands = frame.commands;
        if (!frame.after) this.#hasCommanded = false;
        return this.#address(frame.session, "replaceState");
      case "session.start":
        this.#reset();
        this.#address(frame.session, frame.session === addressed() ? "replaceState" : "pushState");
        return history.replaceState({ isEmpty: !frame.resumed }, "");
      case "turn.start":
        if (history.state?.isEmpty) history.replaceState(null, "");
        this.#title ||= printable(frame.prompt.slice(0, 200));
        break;
      case "turn.end":
        if (this.#connection.state === "live") announce(`${frame.answer || frame.reason} ${frame.status}`);
        break;
      case "ui.theme":
        return this.#hasCommanded && useTheme(frame.name);
      case "session.quit":
        return this.#end("This conversation is closed.", "Reopen", () => this.open());
    }
    if (!CHANGES_THE_LIST.includes(frame.type)) return;
    this.#showTitle();
    this.#sidebar.refreshSoon();
  }

  #address(session, how) {
    if (session !== addressed()) history[how](null, "", `#${new URLSearchParams({ session })}`);
    this.#sidebar.setCurrent(session);
  }

  #fail(message) {
    if (history.state?.isEmpty) {
      // The server keeps no conversation in which nothing was said.
      history.replaceState(null, "", "/");
      return this.#connect("");
    }
    this.#end(printable(message), "Try again", () => this.open());
  }

  #end(...banner) {
    this.#outbox.abandon(true);
    this.#transcript.settle();
    for (const part of [this.question, this.#activity]) part.reset();
    this.#showBanner(...banner);
  }

  #showTitle() {
    byId("title").textContent = this.#title || UNTITLED;
    document.title = `${this.question.isOpen ? "● " : ""}${this.#title.slice(0, 60) || UNTITLED} · Omni`;
  }

  #showBanner(text, label = "", onclick = null) {
    byId("banner").hidden = !text;
    byId("banner-text").textContent = text;
    Object.assign(byId("banner-action"), { textContent: label, onclick });
  }
}
