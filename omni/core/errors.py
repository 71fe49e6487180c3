"""Faults that are reported as a message, never as a traceback."""


class OmniError(Exception):
    """A fault whose text names the cause and the fix."""


class UsageError(OmniError):
    """A flag or a slash command was given something it cannot take."""


class ConfigError(OmniError):
    """The settings cannot be read, or name nothing usable."""


class NoModelError(ConfigError):
    """No model was named, and none was found."""


class StorageError(OmniError):
    """Omni's own state cannot be read or written."""


class ProviderError(OmniError):
    """The model's server failed, and asking again will not help."""


class PassingError(ProviderError):
    """The model's server failed in a way that may pass."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ToolsUnsupported(ProviderError):
    """The model or its server takes no native tool calls."""


class ContextOverflow(ProviderError):
    """The request does not fit the model's window. `window` is its real size, if the server said."""

    def __init__(self, message: str, window: int | None = None) -> None:
        super().__init__(message)
        self.window = window


class ToolError(Exception):
    """A call failed. The text goes to the model, and says what to do next."""
