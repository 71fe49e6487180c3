"""Short ways to write a protocol, and to script a model that several steps share."""

import json
import re

from omni.protocols.reading import valid_protocol


def _keys(keys):
    return {key.replace("_", "-") if key.startswith("x_") else key: value for key, value in keys.items()}


def _listed(names):
    return names.split() if isinstance(names, str) else list(names)


def step(name, needs="", yields="", **keys):
    """Its title is its id. Names are a list, or words in a string, and `x_model` stands for `x-model`."""
    flow = {key: _listed(names) for key, names in (("needs", needs), ("yields", yields)) if names}
    return {"id": name, "title": name, "intent": f"Do {name}.", **flow, **_keys(keys)}


def option(name, yields, **keys):
    return {"id": name, "when": f"It is {name}.", "yields": _listed(yields), **_keys(keys)}


def choice(group, *options, **yields):
    return {"group": group, "one_of": [*options, *(option(*one) for one in yields.items())]}


def optional(name):
    return {"ref": name, "optional": True}


def feedback(name, **keys):
    return {"ref": name, "feedback": True, **_keys(keys)}


def any_of(*names):
    return {"any_of": list(names)}


def _leaves(steps):
    return [leaf for one in steps for leaf in (_leaves(one["steps"]) if "steps" in one else [one])]


def protocol(*steps, name="job", inputs="task", outputs="result", contract=None, body=None, more="", **keys):
    """Each step has a line of its own. Unless there is a `body`, each leaf has a section, and `more` follows them."""
    terms = {"precondition": _listed(inputs), "postcondition": _listed(outputs), **(contract or {})}
    if body is None:
        body = "".join(f"## Step: {leaf}\nHow to {leaf}.\n" for leaf in {one["id"]: 1 for one in _leaves(steps)})
    return "\n".join(
        [
            *("---", f"name: {name}", "description: A job.", "protocol:", '  spec: "1"', "  intent: Get it done."),
            "  contract:",
            *(f"    {key}: {json.dumps(value)}" for key, value in terms.items()),
            *(f"  {key}: {json.dumps(value)}" for key, value in keys.items()),
            "  steps:",
            *(f"    - {json.dumps(one)}" for one in steps),
            *("---", body + more),
        ]
    )


def parsed(*steps, **keys):
    return valid_protocol(protocol(*steps, **keys), "job")


def install(omni, *steps, **keys):
    """As the user's protocol `job`."""
    return omni.write(omni.home / "protocols/job/PROTOCOL.md", protocol(*steps, **keys))


def title_in(seen):
    found = re.search(r'Your step is "(.*?)"', seen.text)
    return found[1] if found else ""


def play(server, replies=None, **by_title):
    """Gives each step its next reply, and its last one from then on. Any other step says `Made by TITLE.`"""
    waiting = {
        title: list(one) if isinstance(one, list) else [one] for title, one in {**(replies or {}), **by_title}.items()
    }

    def answer(seen):
        left = waiting.get(title := title_in(seen), [f"Made by {title}."])
        reply = left.pop(0) if len(left) > 1 else left[0]
        return reply(seen) if callable(reply) else reply

    server.fallback = answer


def asked(server, title):
    return [seen for seen in server.chats if title_in(seen) == title]


def titles(server):
    return [title_in(seen) for seen in server.chats]


def states(events):
    return {row.id: row.state for row in events.of("protocol.end")[-1].steps}


def outputs(events):
    """What the files hold."""
    found = {}
    for name, path in events.of("protocol.end")[-1].files.items():
        with open(path, encoding="utf-8") as file:
            found[name] = file.read().rstrip("\n")
    return found


CHAIN = (step("first", "task", "draft"), step("second", "draft", "proof"), step("third", "proof", "result"))
BRANCHES = (
    step("sort", "task", outcomes=choice("size", small="pebble", big="boulder")),
    step("toss", "pebble", "tossed"),
    step("roll", "boulder", "rolled"),
    step("tell", [any_of("tossed", "rolled")], "result"),
)


def looping(**keys):
    return (
        step("plan", "task", "idea"),
        step("write", ["idea", feedback("errors", **keys)], "page"),
        step("judge", "page", outcomes=choice("mark", good="praise", bad="errors")),
        step("tell", "page praise", "result"),
    )
