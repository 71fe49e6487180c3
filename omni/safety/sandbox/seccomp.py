"""Closing the network on Linux without a namespace. Landlock covers UDP only on the newest kernels."""

import ctypes
import errno
import os
import socket
import struct
import sys
from collections.abc import Callable

# For each processor: its number in a filter, and that of the `socket` system call.
_MACHINES = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}
_IO_URING_SETUP = 425  # another way to make a socket
_FOREIGN_CALLS = 0x40000000  # and up: x32's own numbers for the same calls
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER, _PROCESSOR, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.ENETUNREACH
_PR_SET_SECCOMP, _MODE_FILTER = 22, 2


def network_filter() -> Callable[[], None]:
    """A function that leaves its process and every child with only Unix sockets. It needs no-new-privileges."""
    if sys.platform == "win32":
        raise OSError("there is no network filter for Windows")
    if os.uname().machine not in _MACHINES:
        raise OSError(f"there is no network filter for {os.uname().machine}")
    processor, make_socket = _MACHINES[os.uname().machine]
    # Each step is (operation, steps to skip if true, steps to skip if false, value).
    steps = [
        (_LOAD, 0, 0, _PROCESSOR),
        (_IF_EQUAL, 0, 7, processor),
        (_LOAD, 0, 0, _NUMBER),
        (_IF_AT_LEAST, 5, 0, _FOREIGN_CALLS),
        (_IF_EQUAL, 4, 0, _IO_URING_SETUP),
        (_IF_EQUAL, 0, 2, make_socket),
        (_LOAD, 0, 0, _FIRST_ARGUMENT),
        (_IF_EQUAL, 0, 1, socket.AF_UNIX),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _REFUSE),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    prctl = ctypes.CDLL(None, use_errno=True).prctl

    def install() -> None:
        program = struct.pack("HP", len(steps), ctypes.addressof(code))
        if prctl(_PR_SET_SECCOMP, ctypes.c_ulong(_MODE_FILTER), program, ctypes.c_ulong(0), ctypes.c_ulong(0)):
            raise OSError(ctypes.get_errno(), "cannot close the network")

    return install
