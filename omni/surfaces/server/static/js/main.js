import { ask } from "./api.js";
import { Conversation } from "./conversation.js";
import { byId } from "./dom.js";
import { listenForKeys } from "./keys.js";
import { Sidebar } from "./sidebar.js";
import { guard } from "./signing.js";
import { printable } from "./text.js";
import { useTheme } from "./theme.js";

useTheme();
const sidebar = new Sidebar();
const conversation = new Conversation(sidebar);
listenForKeys(conversation, sidebar);

byId("skip").onclick = () => byId("prompt").focus();
byId("new").onclick = () => {
  sidebar.showDrawer(false);
  conversation.startNew();
};

async function enter() {
  conversation.open();
  const server = await ask("/version").catch(() => null);
  if (server) byId("project").textContent = byId("project").title = printable(server.project);
}

guard(enter, () => conversation.leave());
