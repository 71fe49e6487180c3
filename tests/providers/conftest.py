import msgspec
import pytest

from omni.providers.rows import ROWS
from tests.providers.services import KEY, SERVICES


@pytest.fixture
def services(monkeypatch):
    """Moves each provider's own service to a stand-in on loopback."""
    started = {name: kind() for name, kind in SERVICES.items()}
    for name, service in started.items():
        monkeypatch.setitem(ROWS, name, msgspec.structs.replace(ROWS[name], url=service.url + service.base))
        monkeypatch.setenv(ROWS[name].key_variables[0], KEY)
    yield started
    for service in started.values():
        service.close()


@pytest.fixture
async def connect(omni):
    """A provider, as a session would choose it."""
    from omni.config.options import Options
    from omni.providers.choice import ModelChooser
    from omni.session.setup import load_setup

    opened = []

    async def connect(model, **options):
        setup = load_setup(Options(model=model, **options), omni.project)
        provider, _ = await ModelChooser(setup.options, setup.environment, setup.settings).first()
        opened.append(provider)
        return provider

    yield connect
    for provider in opened:
        provider.close()
