"""Which files and variables hold secrets."""

import re
from pathlib import PurePath

from omni.core.checks import is_test_file

_LONGEST_NAME = 255  # that a file can have; the patterns are quadratic in the length
_ENV_FILE = r"(?:[\w.-]*\.)?env(?:\.[\w.-]+)?(?<!\.example)(?<!\.sample)(?<!\.template)(?<!\.dist)"
_SECRET_NAME = re.compile(
    rf"(?=\.env|.*\.env$){_ENV_FILE}~?|\.dev\.vars|[._]netrc|\.git-credentials|\.pypirc|\.pgpass|\.htpasswd"
    r"|credentials(?:\.(?:json|toml|ya?ml))?|secrets?\.(?:json|toml|ya?ml)|service[-_]account[\w.-]*\.json|.*\.tfstate",
    re.IGNORECASE,
)
_KEY_NAME = re.compile(r"id_(?:rsa|dsa|ecdsa|ed25519)(?:_\w+)?|.+\.(?:pem|key|p12|pfx|jks|keystore|ppk)", re.IGNORECASE)
_CERTIFICATE = re.compile(
    r"(?!.*(?:priv|(?<!pub)(?<!public)(?<!public_)key)).*(?:cert|chain|\bca\b|bundle|pub).*\.pem", re.IGNORECASE
)
SECRET_FOLDERS = frozenset({".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store"})
_SECRET_VARIABLE = re.compile(
    r"(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASS|PASSPHRASE|CREDENTIALS?|PAT|DSN)(?:_|$)|PASSWORD$",
    re.IGNORECASE,
)


def is_secret_name(name: str) -> bool:
    if len(name) > _LONGEST_NAME:
        return False
    return bool(_SECRET_NAME.fullmatch(name) or (_KEY_NAME.fullmatch(name) and not _CERTIFICATE.fullmatch(name)))


def is_secret_path(path: str) -> bool:
    """By its spelling alone. A key among a project's tests is a fixture, which those tests need."""
    *folders, name = PurePath(path.lower()).parts or ("",)
    if SECRET_FOLDERS.intersection([*folders, name]):
        return True
    is_fixture = _KEY_NAME.fullmatch(name) and not PurePath(path).is_absolute() and is_test_file(path)
    return is_secret_name(name) and not is_fixture


def is_provider_key(variable: str) -> bool:
    return variable.upper().endswith("_API_KEY") or variable == "OMNI_SERVER_TOKEN"


def is_secret_variable(variable: str) -> bool:
    # Git reads its numbered settings from GIT_CONFIG_KEY_n, and fails if one is missing.
    return bool(_SECRET_VARIABLE.search(variable)) and not variable.startswith("GIT_CONFIG_KEY_")
