"""The commands in these tests only ever go to the decision function. Never run them."""

import pytest

from omni.safety.places import Places


@pytest.fixture(scope="session")
def places(tmp_path_factory):
    home = tmp_path_factory.mktemp("machine").resolve() / "ada"
    project = home / "shop"
    for folder in ("lib", "linked", "keys", "odd"):
        (project / folder).mkdir(parents=True)
    for name in ("lib/cart.py", "keys/server.key", "odd/--pre=x"):
        (project / name).touch()
    (project / "linked/out").symlink_to(home)
    (project / "innocent").symlink_to(project / ".env")
    return Places(project, home)
