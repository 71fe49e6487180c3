"""The user's own Markdown files, and ways to tell the requests of several models apart."""

from tests.support import call


def agent(omni, head="", name="helper"):
    text = f"---\ndescription: Helps out.\n{head}\n---\nYou are the {name} persona.\n"
    return omni.write(omni.home / f"agents/{name}/AGENT.md", text)


def skill(omni, head=""):
    text = f"---\nname: jam\ndescription: Makes preserves.\n{head}\n---\nAlways add pectin.\n"
    return omni.write(omni.home / "skills/jam/SKILL.md", text)


def write(path, content="x"):
    return call("write_file", path=path, content=content)


def dispatch(*tasks):
    return call("dispatch_agents", tasks=[{"agent": "helper", "task": task} for task in tasks])


def is_childs(seen):
    return "persona" in seen.messages[0]["content"]


def offered(seen):
    return {tool["function"]["name"] for tool in seen.body.get("tools") or ()}


def models(server):
    return [seen.body["model"] for seen in server.chats]
