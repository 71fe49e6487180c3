// Signing in, with a link's ticket or with the token.

import { Refusal, access, key, signIn } from "./api.js";
import { byId } from "./dom.js";

function showForm(isShown) {
  if (byId("sign-in").hidden !== isShown && byId("app").hidden === isShown) return;
  byId("sign-in").hidden = !isShown;
  byId("app").hidden = isShown;
  if (isShown) byId("token").focus();
}

async function tryWith(secret) {
  try {
    await signIn(secret);
    byId("sign-in-fault").textContent = "";
    return true;
  } catch (error) {
    byId("sign-in-fault").textContent = error instanceof Refusal ? error.message : "The server does not answer.";
    return false;
  }
}

/** Calls `enter` whenever there is a key and a new address to act on, and `leave` when the key is refused. */
export function guard(enter, leave) {
  async function arrive() {
    const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
    if (ticket !== null) {
      history.replaceState(null, "", "/");
      await tryWith(ticket);
    }
    showForm(!key());
    if (key()) enter();
  }

  byId("sign-in-form").onsubmit = async (event) => {
    event.preventDefault();
    const token = byId("token").value.trim();
    byId("token").value = "";
    if (await tryWith(token)) arrive();
  };
  access.addEventListener("refused", () => {
    leave();
    showForm(true);
  });
  addEventListener("popstate", arrive);
  arrive();
}
