// Making elements. A string always becomes a text node.

export const byId = (id) => document.getElementById(id);

/** `name` is a tag and its classes, as in "p.remark.quiet". Children that are empty or false are left out. */
export function make(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.filter(Boolean));
  return element;
}

export function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export function button(name, label, onclick) {
  return Object.assign(make(name, label), { type: "button", onclick });
}

/** A symbol for a state, which the style sheet draws and a screen reader names. */
export const mark = (state) => withAttributes(make(`span.mark.${state}`), { role: "img", "aria-label": state });

export const hasKeyboard = () => !matchMedia("(pointer: coarse)").matches;

export function announce(text) {
  byId("announcer").textContent = text;
}
