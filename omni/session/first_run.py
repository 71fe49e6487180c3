"""Getting from no model to one: what is at hand, downloading a model, and checking and saving a key."""

import io
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing, closing
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from omni.config.options import Options
from omni.core.errors import ConfigError, OmniError, StorageError
from omni.core.files import write_atomically
from omni.core.system import locked, memory_bytes
from omni.providers import ollama, pulling
from omni.providers.choice import NO_MODEL, ModelChooser
from omni.providers.http import Endpoint, Unreachable
from omni.providers.rows import ROWS, Target
from omni.session.setup import Setup, load_setup

SERVICES = {"anthropic": "Anthropic", "openai": "OpenAI", "google": "Google", "mimo": "MiMo"}
# Smallest first: the name, the download in bytes, and the GB of memory in which it runs beside an editor and a browser.
_RECOMMENDED = (
    ("qwen3:4b", 2_500_000_000, 8),
    ("qwen3:8b", 5_200_000_000, 16),
    ("qwen3-coder:30b", 19_000_000_000, 32),
)
_GET_OLLAMA = "Install it from ollama.com/download, or start it with `ollama serve`."


class Offer(Struct, frozen=True):
    action: Literal["use", "pull", "look", "key"]
    label: str
    detail: str = ""
    value: str = ""  # ADAPTER:MODEL to use or pull, or the adapter that a key is for


class Group(Struct, frozen=True):
    title: str
    offers: list[Offer]
    note: str = ""


class Survey(Struct, frozen=True):
    groups: list[Group]
    default: Offer

    @property
    def offers(self) -> list[Offer]:
        return [offer for group in self.groups for offer in group.offers]


class Download(Struct, frozen=True):
    percent: int = 0
    words: str = "Starting"


class CheckedKey(Struct, frozen=True):
    adapter: str
    key: str
    model: str  # ADAPTER:MODEL
    doubt: str = ""  # why the service could not say whether the key is good

    def __repr__(self) -> str:
        return f"CheckedKey({self.adapter})"


def reason(why: str) -> str:
    """What is worth showing of the error that led here. The rest of it is advice that this guide replaces."""
    first = why.strip().partition("\n")[0]
    return "No model is set up yet." if first.startswith(NO_MODEL.partition("{")[0]) else first


def memory_gb() -> float:
    return memory_bytes() / 2**30


class Guide:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._chooser = ModelChooser(setup.options, setup.environment, setup.settings)

    async def survey(self) -> Survey:
        keyed = [name for name in SERVICES if self._target(name).key]
        ready = [Offer("use", SERVICES[name], "its key is already set", self._default_model(name)) for name in keyed]
        hosted = Group("Hosted", [*ready, Offer("key", "Paste an API key", ", ".join(SERVICES.values()))])
        target = self._target("ollama")
        try:
            models = await ollama.chat_models(target)
        except OmniError as error:
            is_down = isinstance(error.__cause__, Unreachable)
            note = f"Ollama is not running. {_GET_OLLAMA}" if is_down else f"Ollama cannot be used. {error}"
            look = Offer("look", "Look again", f"at {_host(ollama.server_url(target.url))}")
            return Survey([Group("Local", [look], note), hosted], [*ready, look][0])
        installed = [Offer("use", name, detail, f"ollama:{name}") for name, detail in models]
        pulls, suited = _recommended(Endpoint(ollama.server_url(target.url)).is_loopback)
        pulls = [offer for offer in pulls if offer.label not in dict(models)]
        groups = [Group("In Ollama", installed), Group("Download with Ollama", pulls), hosted]
        # A cloud model sends code off the machine, so Enter alone never picks one.
        local = sorted((one for one in installed if "cloud" not in one.detail), key=lambda o: "tools" not in o.detail)
        default = [*local, *ready, *[suited] * (suited in pulls), *hosted.offers][0]
        return Survey([group for group in groups if group.offers], default)

    def services(self) -> Survey:
        offers = [Offer("key", label, _host(self._target(name).url), name) for name, label in SERVICES.items()]
        return Survey([Group("", offers)], offers[0])

    async def pull(self, offer: Offer) -> AsyncGenerator[Download, None]:
        async with aclosing(pulling.pull(self._target("ollama", offer.label))) as steps:
            async for step in steps:
                if step.is_verifying:
                    yield Download(100, "Checking the download")
                elif step.total:
                    words = f"{step.completed / 1e9:.1f} of {step.total / 1e9:.1f} GB"
                    yield Download(100 * step.completed // step.total, words)

    def use(self, model: str) -> Setup:
        """Remembers ADAPTER:MODEL, and gives the setup to start with."""
        self._setup.choices.keep("model", model)
        return load_setup(self._setup.options, self._setup.paths.project)

    def about_key(self, adapter: str) -> str:
        path = self._setup.paths.dot_env
        shown = f"~/{path.relative_to(Path.home())}" if path.is_relative_to(Path.home()) else path
        return f"It is saved in {shown}, which only you can read, and sent only to {_host(self._target(adapter).url)}."

    def shadow(self, adapter: str, key: str = "") -> str:
        """A warning, if the environment would win over this key once it is saved."""
        variable = ROWS[adapter].key_variables[0]
        if self._setup.environment.maps[0].get(variable, key).strip() == key:
            return ""
        return f"{variable} is set in your environment, and wins over a saved key. Unset it, then start Omni again."

    async def check_key(self, adapter: str, pasted: str) -> CheckedKey:
        """Raises for a key that is malformed or refused. Nothing is saved."""
        key = re.sub(r"^(export\s*)?[A-Z_]+_KEY\s*=\s*", "", pasted.strip()).strip("\"'")
        if not re.fullmatch(r"[\w.~+/=:-]+", key, re.ASCII):
            raise ConfigError("That is not a key: it has a space or an odd character. Copy it again.")
        environment = self._setup.environment.new_child({ROWS[adapter].key_variables[0]: key})
        model = self._default_model(adapter)
        try:
            provider, _ = await ModelChooser(Options(model=model), environment, self._setup.settings).first()
            with closing(provider):
                await provider.check()
        except OmniError as error:
            said = str(error).partition("\n")[0]
            if not said.startswith(f"{adapter} refused the key"):
                return CheckedKey(adapter, key, model, said)
            # A 401 quotes part of the key. A 403 may be about the region or the account, so its words matter.
            fix = said.partition(": ")[2] if "(403)" in said else "Copy all of it, and paste it again."
            raise ConfigError(f"{SERVICES[adapter]} refused this key, so it is not saved. {fix}") from None
        return CheckedKey(adapter, key, provider.info.label)

    def save_key(self, checked: CheckedKey) -> Setup:
        _save_variable(self._setup.paths.dot_env, ROWS[checked.adapter].key_variables[0], checked.key)
        setup = self.use(checked.model)
        warning = self.shadow(checked.adapter, checked.key)
        return replace(setup, warnings=(*setup.warnings, warning)) if warning else setup

    def _target(self, adapter: str, model: str = "") -> Target:
        return self._chooser.target(ROWS[adapter], model)

    def _default_model(self, adapter: str) -> str:
        """Another server that only shares the wire is left to name its own."""
        row = ROWS[adapter]
        return f"{adapter}:{row.default_model if self._target(adapter).is_own_service or not row.own_wire else ''}"


def _host(url: str) -> str:
    return url.rpartition("://")[2].partition("/")[0].rpartition("@")[2]


def _recommended(is_here: bool) -> tuple[list[Offer], Offer]:
    """All of them, and the largest that fits. The memory of an Ollama on another machine is not known."""
    memory = memory_gb() * 1.1 if is_here else 0  # the system keeps some of what is fitted for itself
    best = max((index for index, (_, _, needs) in enumerate(_RECOMMENDED) if needs <= memory), default=0)
    offers = []
    for index, (name, size, needs) in enumerate(_RECOMMENDED):
        fit = "suits this machine" if index == best and needs <= memory else f"for {needs} GB of memory"
        offers.append(Offer("pull", name, f"{size / 1e9:3g} GB · {fit}", f"ollama:{name}"))
    return offers, offers[best]


def _save_variable(path: Path, name: str, value: str) -> None:
    """Replaces any earlier value, and leaves the other lines as they are."""
    from dotenv.parser import parse_stream

    try:
        with locked(path.parent):
            path, text = path.resolve(), ""  # a link into a folder of dotfiles stays one
            if path.exists():
                text = path.read_bytes().decode("utf-8-sig")
                path.chmod(0o600)  # the new file inherits it
            ending = "\r\n" if "\r\n" in text else "\n"
            # By entry, not by line: a quoted value can span lines. An entry holds the blank lines before it.
            entries = ((entry.key, entry.original.string) for entry in parse_stream(io.StringIO(text, newline="")))
            kept = "".join(said.removesuffix(said.lstrip()).rstrip(" \t") if k == name else said for k, said in entries)
            kept += ending if kept and not kept.endswith("\n") else ""
            write_atomically(path, f"{kept}{name}={value}{ending}".encode(), new_mode=0o600)
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise StorageError(f"Cannot save the key in {path}: {cause}. Fix that, or export {name}.") from None
