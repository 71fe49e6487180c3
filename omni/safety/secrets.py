"""Which files and variables hold secrets."""

import re

_SECRET_FILE = re.compile(
    r"\.env(?!\.(?:example|sample|template|dist)$)(?:\..+)?|id_(?:rsa|dsa|ecdsa|ed25519)|.+\.(?:pem|key|p12|pfx)",
    re.IGNORECASE,
)


def is_secret_file(name: str) -> bool:
    return bool(_SECRET_FILE.fullmatch(name))


def is_provider_key(variable: str) -> bool:
    return variable.upper().endswith("_API_KEY")
