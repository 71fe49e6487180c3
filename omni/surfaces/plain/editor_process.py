"""A program that reads one message with readline. It imports nothing of Omni's, so that it starts at once.

It speaks JSON lines on the descriptor in its argument. It is sent the prompt's settings. It sends `complete` for each
Tab and is sent the matches, and at last it sends `message`, which is null for Ctrl-D.
"""

import json
import os
import select
import signal
import sys
from typing import TYPE_CHECKING, Any

assert sys.platform != "win32" or not TYPE_CHECKING  # it is never run there

PASTE_GAP_SECONDS = 0.02  # nobody types the next line this soon
_WITHOUT_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)]) | {9: "\t", 10: "\n", 13: "\n"}


class _Prompt:
    def __init__(self, descriptor: int) -> None:
        self._incoming, self._outgoing = os.fdopen(descriptor, "rb"), os.fdopen(os.dup(descriptor), "wb")
        self._matches: list[str] = []
        self._is_libedit = "libedit" in (readline.__doc__ or "")

    def run(self) -> None:
        settings = json.loads(self._incoming.readline())
        self._bind_keys(settings["takes_escapes"])
        readline.set_auto_history(False)
        for line in settings["history"]:
            readline.add_history(line)
        try:
            self._send(message=self._read_message(settings["begun"]))
        except EOFError:
            self._send(message=None)

    def _send(self, **fields: Any) -> None:
        self._outgoing.write(json.dumps(fields).encode() + b"\n")
        self._outgoing.flush()

    def _bind_keys(self, takes_escapes: bool) -> None:
        readline.set_completer(self._complete)
        readline.set_completer_delims(" \t\n")
        if self._is_libedit:
            readline.parse_and_bind("bind ^I rl_complete")
            return
        readline.parse_and_bind("tab: complete")
        readline.parse_and_bind("set show-all-if-ambiguous on")
        readline.parse_and_bind(f"set enable-bracketed-paste {'on' if takes_escapes else 'off'}")
        readline.parse_and_bind("set enable-active-region off")  # a highlighted paste is drawn, and spoken, twice

    def _complete(self, word: str, index: int) -> str | None:
        if index == 0 and _keys_come(0) and not ("@" in word or readline.get_line_buffer().startswith("/")):  # pasted
            readline.insert_text("\t")
            return None
        if index == 0:
            self._send(complete=readline.get_line_buffer()[: readline.get_endidx()], word=word)
            self._matches = json.loads(self._incoming.readline())
        return self._matches[index] if index < len(self._matches) else None

    def _read_message(self, begun: str) -> str:
        lines = [self._read_line("> ", begun)]
        while True:
            if lines[-1].endswith("\\"):
                lines[-1], begun = lines[-1].removesuffix("\\"), ""
            elif (pasted := _rest_of_paste()).strip():
                *whole, begun = pasted.split("\n")
                print("".join(f"... {line}\n" for line in whole), end="", flush=True)
                lines += whole
            else:
                return "\n".join(lines)
            lines.append(self._read_line("... ", begun))

    def _read_line(self, prompt: str, begun: str) -> str:
        if self._is_libedit:  # it cannot be relied on to start with text in the line
            return begun + input(prompt + begun)
        readline.set_startup_hook(lambda: self._begin(begun))
        return input(prompt)

    def _begin(self, text: str) -> None:
        modes = termios.tcgetattr(0)  # readline's, which the shell does not bring back after Ctrl-Z
        signal.signal(signal.SIGCONT, lambda *_: termios.tcsetattr(0, termios.TCSANOW, modes))
        readline.insert_text(text)


def _keys_come(seconds: float) -> bool:
    return bool(select.select([0], [], [], seconds)[0])


def _rest_of_paste() -> str:
    """What follows a line break at once. Not every terminal marks a paste, and libedit knows no marks."""
    modes, data = termios.tcgetattr(0), b""
    tty.setcbreak(0, termios.TCSANOW)  # line mode would hold back a last line that has no break
    while _keys_come(PASTE_GAP_SECONDS) and (more := os.read(0, 1 << 16)):
        data += more
    termios.tcsetattr(0, termios.TCSANOW, modes)
    text = data.decode(errors="replace").replace("\x1b[200~", "").replace("\x1b[201~", "")
    return text.replace("\r\n", "\n").translate(_WITHOUT_CONTROLS)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Omni gets the signal too, and puts up a fresh prompt
    import readline
    import termios
    import tty

    sys.stdin.reconfigure(errors="replace")  # type: ignore[union-attr]
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    _Prompt(int(sys.argv[1])).run()
