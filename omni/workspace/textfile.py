"""The one place where a project's bytes become text and back."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE

from msgspec import Struct

_BOM = "\ufeff"
_UTF8 = ("utf-8", "surrogateescape")
_CODECS = {BOM_UTF16_LE: ("utf-16-le", "surrogatepass"), BOM_UTF16_BE: ("utf-16-be", "surrogatepass")}


class TextFile(Struct, frozen=True):
    """Text that encodes to the very bytes it came from, line ends and invalid sequences included."""

    text: str
    bom: str = ""
    codec: tuple[str, str] = _UTF8

    @classmethod
    def decode(cls, data: bytes) -> "TextFile":
        """Raises `ValueError` for bytes that are not text."""
        codec = _CODECS.get(data[:2], _UTF8)
        text = data.decode(*codec)
        if "\0" in text:
            raise ValueError("a NUL character")
        return cls(text.removeprefix(_BOM), _BOM if text.startswith(_BOM) else "", codec)

    def encode(self) -> bytes:
        return (self.bom + self.text).encode(*self.codec)

    def holding(self, text: str) -> "TextFile":
        """Other text, in this file's encoding."""
        return TextFile(text, self.bom, self.codec)

    @property
    def plain(self) -> str:
        """The text as a model should see it, with LF line ends."""
        return self.text.replace("\r\n", "\n")

    def rewritten(self, text: str) -> "TextFile":
        """Other text, in this file's encoding and with its usual line end."""
        if self.text.count("\r\n") * 2 > self.text.count("\n"):
            text = text.replace("\r\n", "\n").replace("\n", "\r\n")
        return self.holding(text.removeprefix(self.bom))
