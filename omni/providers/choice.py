"""Which model a run uses: the one that was asked for, or else the best that is at hand."""

from collections.abc import Callable, Mapping
from importlib import import_module

import msgspec

from omni.config.environment import Environment, fill_in
from omni.config.options import Options
from omni.config.settings import ProviderSettings, Settings
from omni.core.errors import ConfigError, NoModelError, OmniError
from omni.core.events import SessionState
from omni.core.plugins import Model
from omni.core.provider import ModelInfo, Provider
from omni.core.text import encodable
from omni.providers.rows import ROWS, Row, Target

NO_MODEL = """\
No model is set up. {cause}.
  Local:   install Ollama from ollama.com, then run `ollama pull qwen3:8b`
  Hosted:  put MIMO_API_KEY, ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY in ~/.omni/.env, as NAME=KEY
  Another provider:  omni --model litellm:PROVIDER/MODEL
  Your own server:  omni --model openai:NAME --base-url http://HOST:PORT/v1"""


class ModelChooser:
    def __init__(
        self,
        options: Options,
        environment: Environment,
        settings: Settings,
        plugins: Mapping[str, Callable[[str], Model]] | None = None,
    ) -> None:
        self._options, self._environment, self._settings = options, environment, settings
        self._row: Row | None = None  # of the first model: --base-url is for this adapter alone
        added = {name: Row(name=name, wire="plugin", make=make) for name, make in (plugins or {}).items()}
        if taken := added.keys() & ROWS.keys():
            raise ConfigError(f"A plugin's provider cannot be named {min(taken)}. Rename it, or use plugins.disabled.")
        self.rows = ROWS | added

    def split(self, name: str) -> tuple[Row | None, str]:
        """Splits only after a known adapter, since a model's own name may hold a colon."""
        adapter, _, model = name.partition(":")
        return (self.rows[adapter.lower()], model) if adapter.lower() in self.rows else (None, name)

    async def first(self, last: SessionState | None = None) -> tuple[Provider, str]:
        """The model to start with and, if Omni chose it, why. `last` is the state of a conversation that is resumed."""
        row, model = self._asked_for()
        if last and not (row or model or self._options.base_url):
            self._row, model = self.split(last.model)
            if self._row:
                self._options = msgspec.structs.replace(self._options, base_url=last.endpoint)
                return await self._connect(self._row, model), "this conversation used it"
        if not row and self._options.base_url:
            row = self.rows["openai" if self._options.base_url.rstrip("/").endswith("/v1") else "ollama"]
        if not row:
            return await self._discover(model)
        self._row = row
        return await self._connect(row, model), "" if model else f"the default for {row.name}"

    async def named(self, name: str, current: Provider) -> Provider:
        row, model = self.split(name)
        return await self._connect(row or self.rows[current.info.adapter], model)

    def set_up(self, current: ModelInfo) -> list[Row]:
        """The adapter in use, Ollama, and each that has a key."""
        names = [current.adapter, "ollama", *(row.name for row in self.rows.values() if self._key(row))]
        return [self.rows[name] for name in dict.fromkeys(names)]

    async def offers(self, row: Row) -> list[tuple[str, str]]:
        """Each model as ADAPTER:MODEL, with a few words on it. A server that does not answer offers none."""
        from omni.providers.offers import offered

        try:
            return [(f"{row.name}:{name}", detail) for name, detail in await offered(self.target(row))]
        except OmniError:
            return []

    def is_found_by_name(self, model: ModelInfo) -> bool:
        """Whether its name alone leads to the same server in a later run. Otherwise it might lead to a hosted one."""
        return not (self._options.base_url and self._row is self.rows[model.adapter])

    def _asked_for(self) -> tuple[Row | None, str]:
        """Each of the adapter and the model comes from the strongest source that gives it."""
        sources = (
            (None, self._options.model),
            (self._environment.get("OMNI_ADAPTER"), self._environment.get("OMNI_MODEL")),
            (self._settings.adapter, self._settings.model),
        )
        row, model = None, ""
        for adapter, name in sources:
            its_row, its_model = self.split((name or "").strip())
            if adapter and not its_row:
                its_row = self.rows.get(adapter.strip().lower())
                if not its_row and not row:
                    raise ConfigError(f"There is no adapter {adapter!r}. Use one of: {', '.join(self.rows)}.")
            if not row or its_row in (None, row):  # a weaker source's model is no use with another adapter
                model = model or its_model
            row = row or its_row
        return row, model

    async def _discover(self, model: str) -> tuple[Provider, str]:
        # A key must not send a prompt that was meant for a local model to a service that has no such model.
        keyed = [
            row
            for row in self.rows.values()
            if self._key(row) and (model.startswith(row.model_prefixes) if model else row.default_model)
        ]
        for row in keyed:
            if self._variable(row) in self._environment.saved or self._own(row).api_key or row.outranks_ollama:
                return await self._connect(row, model), f"its key is set ({self._variable(row)})"
        try:
            return await self._connect(self.rows["ollama"], model), "Ollama is running"
        except OmniError as error:
            if not keyed:
                cause = str(error).split(". ")[0].rstrip(".")
                raise (ConfigError(str(error)) if model else NoModelError(NO_MODEL.format(cause=cause))) from error
        why = f"{self._variable(keyed[0])} is set, and Ollama has no model ready"
        return await self._connect(keyed[0], model), why

    def _own(self, row: Row) -> ProviderSettings:
        return self._settings.providers.get(row.name, ProviderSettings())

    def _variable(self, row: Row) -> str:
        """The one that holds the row's key, or else its usual one."""
        return next((name for name in row.key_variables if name in self._environment), "".join(row.key_variables[:1]))

    def _key(self, row: Row) -> str:
        return (self._environment.get(self._variable(row)) or self._own(row).api_key or "").strip()

    def _headers(self, row: Row) -> dict[str, str]:
        return {name: fill_in(text, self._environment).strip() for name, text in self._own(row).headers.items()}

    def target(self, row: Row, model: str = "") -> Target:
        own = self._own(row)
        flag = self._options.base_url if row is self._row else None
        url = next(filter(None, (flag, *map(self._environment.get, row.url_variables), own.base_url)), row.url)
        return Target(
            row=row,
            url=encodable(url),
            model=encodable(model),
            key=self._key(row),
            window=self._options.context or own.context_window,
            think=self._options.think or self._settings.think,
            keep_alive=own.keep_alive,
            prices=own.prices,
            headers=self._headers(row),
            max_concurrent_requests=own.max_concurrent_requests,
            environment=self._environment,
        )

    async def _connect(self, row: Row, model: str) -> Provider:
        target = self.target(row, model)
        # A row's default model means nothing to another server that only shares its wire.
        if not model and (target.is_own_service or not row.own_wire):
            target = msgspec.structs.replace(target, model=row.default_model)
        wire = row.own_wire if row.own_wire and target.is_own_service else row.wire
        provider: Provider = await import_module(f"omni.providers.{wire}").connect(target)
        return provider
