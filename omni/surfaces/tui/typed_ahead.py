"""What was typed while Omni started."""

import os
import select
import sys

if sys.platform == "win32":

    def typed_ahead() -> str:
        """The console keeps Enter as it was pressed, so the keys are left for Textual."""
        return ""

else:
    import termios
    import tty

    def typed_ahead() -> str:
        """Textual would take its Enter for Ctrl+J, since line mode has turned the one into the other."""
        if not os.isatty(0) or not select.select([0], [], [], 0)[0]:  # no line has been ended
            return ""
        modes, data = termios.tcgetattr(0), b""
        tty.setcbreak(0, termios.TCSANOW)  # for the last line of a paste
        while select.select([0], [], [], 0)[0] and (more := os.read(0, 1 << 16)):
            data += more
        termios.tcsetattr(0, termios.TCSANOW, modes)
        return data.decode(errors="replace")
