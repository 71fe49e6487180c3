"""Why a server cannot be used."""

from omni.core.errors import OmniError


class Fault(OmniError):
    """Its text gives the cause and the fix."""

    state = "failed"


class NeedsLogin(Fault):
    state = "needs login"


class Silent(Fault):
    """The deadline passed."""


class SessionExpired(Fault):
    """The server has forgotten the session, so it did not act on the request."""


class Rejected(Fault):
    """The server refused one request, and the connection is still good."""
