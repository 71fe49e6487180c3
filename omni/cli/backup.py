"""`omni backup`. It reads no config, so that it works when that is broken."""

import argparse
from pathlib import Path

from omni.cli import SUBCOMMANDS
from omni.config.environment import load_environment
from omni.config.paths import find_paths
from omni.core.text import count, revealed
from omni.session.charts import byte_size
from omni.store.backup import write_backup
from omni.store.belongings import KEYS


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="omni backup", description=SUBCOMMANDS["backup"])
    parser.add_argument("file", metavar="FILE", type=Path, help="such as omni-backup.tar.gz")
    parser.add_argument("--with-keys", action="store_true", help="also .env and MCP logins, unencrypted")
    namespace = parser.parse_args(arguments)
    saved = write_backup(find_paths(Path.cwd(), load_environment()), namespace.file, with_keys=namespace.with_keys)
    size = byte_size(namespace.file.stat().st_size)
    print(revealed(f"Saved {count(len(saved.names), 'file')} to {namespace.file} ({size})."))
    for name, reason in saved.skipped.items():
        print(revealed(f"Left out {name}: {reason}."))
    if not namespace.with_keys:
        print("It leaves out .env and MCP logins; --with-keys adds them.")
    elif any(name in KEYS for name in saved.names):
        print("It holds your keys, unencrypted. Keep it private.")
    return 0
