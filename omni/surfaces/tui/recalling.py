"""The arrow keys, through what was typed before."""

from omni.surfaces.tui.link import Link
from omni.surfaces.tui.prompt import PromptInput


class Recalling:
    def __init__(self, prompt: PromptInput, link: Link) -> None:
        self._prompt, self._link = prompt, link
        self._back = 0
        self._edited: dict[int, str] = {}  # by how far back; 0 is the draft

    def remember(self, text: str) -> None:
        self._back, self._edited = 0, {}
        self._link.session.add_done_callback(lambda opened: opened.result().typed.add(text))

    def claim(self, key: str) -> bool:
        """Only from the prompt's first or last row, since elsewhere the arrows move the cursor."""
        step = {"up": 1, "down": -1}.get(key, 0)
        if not (step and self._prompt.is_at_edge(top=step > 0) and (session := self._link.opened)):
            return False
        lines = session.typed.lines
        if not 0 <= self._back + step <= len(lines):
            return False
        self._edited[self._back] = self._prompt.text
        self._back += step
        edited = self._edited.get(self._back)
        self._prompt.set_text(self._prompt.folded(lines[-self._back]) if edited is None else edited)
        return True
