"""Taking from root the powers that reach past Landlock, such as reading another process's environment."""

import ctypes
import struct
from collections.abc import Callable

_VERSION = 0x20080522
# What builds and installs need: CHOWN, DAC_OVERRIDE, FOWNER, FSETID, SETGID, SETUID and NET_BIND_SERVICE.
_KEPT = sum(1 << number for number in (0, 1, 3, 4, 6, 7, 10))


def capability_dropper() -> Callable[[], None]:
    """A function that gives up the rest. It needs no-new-privileges, or root would get them back with each program."""
    library = ctypes.CDLL(None, use_errno=True)
    capget, capset = library.capget, library.capset
    header, sets = ctypes.create_string_buffer(struct.pack("Ii", _VERSION, 0)), (ctypes.c_uint32 * 6)()

    def drop() -> None:
        if capget(header, sets) or capset(header, (ctypes.c_uint32 * 6)(*(held & _KEPT for held in sets[:3]))):
            raise OSError(ctypes.get_errno(), "cannot drop capabilities")

    return drop
