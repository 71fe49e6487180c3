"""What a path is to the permission rules."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from omni.core.system import is_personal
from omni.safety.secrets import is_secret_path

# Other programs run what these say, outside any sandbox and without asking.
PROTECTED_FOLDERS = frozenset({".git", ".omni", ".husky", ".githooks", ".claude", ".codex"})
PROTECTED_FILES = frozenset(
    {".envrc", ".mcp.json", ".vscode/tasks.json", ".vscode/settings.json", ".gitconfig"}
    | {".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile"}
)
Kind = Literal["project", "protected", "secret", "personal", "system"]


class Places(Struct, frozen=True):
    """Every path here, and every path asked about, has had its links and `..` resolved."""

    project: Path
    home: Path
    state: Sequence[Path] = ()  # Omni's own files

    def kind(self, path: Path) -> Kind:
        """`personal` is the rest of anyone's home, and `system` is all else outside the project.

        Names are compared without their case, since many file systems ignore it.
        """
        lowered = Path(str(path).lower())
        if any(lowered.is_relative_to(str(one).lower()) and not self.project.is_relative_to(one) for one in self.state):
            return "secret"
        if not path.is_relative_to(self.project):
            if is_secret_path(str(path)) or (path.parts[1:2] == ("proc",) and path.name == "environ"):
                return "secret"
            return "personal" if path.is_relative_to(self.home) or is_personal(path) else "system"
        name = path.relative_to(self.project).as_posix().lower()
        if is_secret_path(name):
            return "secret"
        is_protected = PROTECTED_FOLDERS.intersection(name.split("/")) or any(
            f"/{name}".endswith(f"/{one}") for one in PROTECTED_FILES
        )
        return "protected" if is_protected else "project"
