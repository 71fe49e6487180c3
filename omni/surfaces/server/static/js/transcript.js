// Turns events into the entries of a transcript: the conversation's own, or a subagent's.

import { Call, subjectOf } from "./call.js";
import { diffRows, diffView, looksLikeDiff } from "./diff.js";
import { make, mark } from "./dom.js";
import { Markdown } from "./markdown.js";
import { stepsView } from "./steps.js";
import { count, duration, isCommand, printable } from "./text.js";

/** One step's reasoning and reply. */
class Reply {
  text = new Markdown();
  #thoughts = make("div.thoughts");
  #reasoning = make("details.reasoning", make("summary", "Reasoning"), this.#thoughts);
  element = make("div.reply", this.text.element);

  think(more) {
    if (!this.#reasoning.parentNode) this.element.prepend(this.#reasoning);
    this.#thoughts.append(printable(more));
  }

  finish(reasoning, text) {
    this.#thoughts.replaceChildren();
    if (reasoning.trim()) this.think(reasoning.trim());
    else this.#reasoning.remove();
    this.text.set(text);
    if (!reasoning.trim() && !text.trim()) this.element.remove();
  }
}

/** A subagent's line under its call, which opens to show its work. */
class Child {
  #agent;
  #summary = make("summary");
  #transcript = new Transcript(make("div.nested"));
  #steps = 0;

  constructor({ agent, task }) {
    this.#agent = agent;
    this.element = make("details.child", this.#summary, make("p.quiet", printable(task)), this.#transcript.element);
    this.#say("running", "starting");
  }

  take(event, line) {
    if (event.type !== "turn.start") this.#transcript.take({ ...event, line });
    if (event.type === "model.reply") this.#steps += 1;
    const doing = {
      "tool.start": `${event.name} ${line?.text}`,
      waiting: event.what?.toLowerCase(),
      "model.delta": "writing",
      "model.reasoning": "thinking",
    }[event.type];
    if (doing) this.#say("running", `step ${this.#steps + 1} · ${doing}`);
  }

  end({ status, reason, steps, seconds }) {
    this.#transcript.settle();
    if (status === "done") this.#say("done", `${count(steps, "step")} · ${duration(seconds)}`);
    else this.#say("failed", `${status} · ${reason}`);
  }

  #say(state, progress) {
    const name = make("span.name", printable(this.#agent));
    this.#summary.replaceChildren(mark(state), name, make("span.subject", printable(progress)));
  }
}

export class Transcript {
  #reply;
  #calls;
  #arguments; // a call that never starts is known only from the reply
  #children;
  #turns;
  #closing; // for after the answer, which may be long

  constructor(element) {
    this.element = element;
    this.reset();
  }

  reset() {
    this.element.replaceChildren();
    [this.#reply, this.#turns, this.#closing] = [null, [], []];
    [this.#calls, this.#arguments, this.#children] = [new Map(), new Map(), new Map()];
  }

  promptOf(turn) {
    return this.#turns[turn - 1]?.prompt ?? "";
  }

  addPrompt(text) {
    return this.#add(make(isCommand(text) ? "div.prompt.command" : "div.prompt", printable(text)));
  }

  addRemark(text, tone = "quiet") {
    this.#add(make(`p.remark.${tone}`, printable(text)));
  }

  /** Ends what a stopped turn left open. What was said before an interruption stays. */
  settle() {
    this.#reply = null;
    for (const call of this.#calls.values()) call.end("skipped");
    for (const child of this.#children.values()) child.end({ status: "stopped", reason: "its turn ended" });
    this.#calls.clear();
    this.#children.clear();
  }

  take(event) {
    switch (event.type) {
      case "turn.start":
        return this.#beginTurn(event);
      case "turn.steer":
        this.#reply = null;
        return this.addPrompt(event.text);
      case "turn.end":
        return this.#endTurn(event);
      case "session.idle":
        return this.settle();
      case "session.rewound":
        return this.#rewind(event.turn);
      case "model.reasoning":
        return this.#stream().think(event.text);
      case "model.delta":
        return this.#stream().text.append(event.text);
      case "model.reply":
        this.#arguments = new Map(event.calls.map((call) => [call.id, call.arguments]));
        return this.#finishReply(event.reasoning, event.text);
      case "model.retry":
        this.#finishReply("", "");
        break;
      case "tool.start":
        return this.#beginCall(event.id, event.by_user ? "!" : event.name, subjectOf(event.arguments), event.diff).open(event.by_user);
      case "tool.output":
        return this.#calls.get(event.id)?.addOutput(event.text);
      case "tool.denied":
        return this.#callFor(event).deny(event.reason);
      case "tool.result":
        return this.#endCall(event);
      case "agent.start":
        this.#children.set(event.child, new Child(event));
        return (this.#calls.get(event.call) ?? this).element.append(this.#children.get(event.child).element);
      case "agent.event":
        return this.#children.get(event.child)?.take(event.event, event.line);
      case "agent.end":
        this.#children.get(event.child)?.end(event);
        return this.#children.delete(event.child);
      case "plan":
        return event.steps.length && event.state !== "running" && this.#add(stepsView(event));
      case "protocol.step":
        return this.#takeStep(event);
      case "protocol.progress":
        return;
      case "protocol.end":
        return this.#closing.push(stepsView(event));
      case "files.undone":
        return this.addRemark(`${event.is_redo ? "Redid" : "Undid"} prompt ${event.turn}`);
      case "command.output":
        return this.#addOutput(event.text);
      case "server.error":
        return this.addRemark(event.message, "error");
    }
    if (event.line) this.addRemark(event.line.text, event.line.tone);
  }

  #add(entry) {
    return this.element.appendChild(entry);
  }

  #addOutput(text) {
    this.#add(looksLikeDiff(text) ? diffView(diffRows(text, { isNamed: false })) : make("pre.output", printable(text)));
  }

  #beginTurn({ prompt, images }) {
    this.settle();
    // A protocol's turn begins with the slash command that is on the screen already.
    const last = this.element.lastElementChild;
    const entry = last?.matches(".command") && last.textContent === prompt ? last : this.addPrompt(prompt);
    if (images.length) entry.append(make("div.quiet", `with ${count(images.length, "image")}`));
    this.#turns.push({ entry, prompt });
  }

  #endTurn({ status, reason, line }) {
    this.settle();
    this.element.append(...this.#closing.splice(0));
    if (status !== "done" && status !== "interrupted" && reason) this.addRemark(reason, "error");
    this.#add(make("p.ending", mark(status === "done" ? "done" : "failed"), make("span", printable(line.text))));
  }

  #rewind(turn) {
    const [first] = this.#turns.splice(turn - 1);
    while (first?.entry.parentNode) this.element.lastChild.remove();
  }

  #stream() {
    if (!this.#reply) this.#add((this.#reply = new Reply()).element);
    return this.#reply;
  }

  #finishReply(reasoning, text) {
    this.#stream().finish(reasoning, text);
    this.#reply = null;
  }

  #beginCall(id, name, subject, diff) {
    const call = new Call(name, subject, diff);
    this.#calls.set(id, call);
    this.#add(call.element);
    return call;
  }

  #callFor({ id, name }) {
    return this.#calls.get(id) ?? this.#beginCall(id, name, subjectOf(this.#arguments.get(id)));
  }

  #endCall(result) {
    this.#callFor(result).end(result.ok ? "done" : "failed", result.output);
    this.#calls.delete(result.id);
  }

  #takeStep({ step, title, state, reason, products }) {
    const id = `step:${step}`;
    if (state === "active") this.#beginCall(id, step, title);
    if (state !== "complete" && state !== "failed") return;
    const yielded = Object.entries(products).map(([name, text]) => `${name}:\n${text}`);
    this.#endCall({ id, name: step, ok: state === "complete", output: reason || yielded.join("\n\n") });
  }
}
