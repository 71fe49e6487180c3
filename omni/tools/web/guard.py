"""Which addresses may be fetched. Nothing here touches the network."""

import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Address = IPv4Address | IPv6Address

_METADATA_NAMES = {
    "instance-data",
    "instance-data.ec2.internal",
    "metadata",
    "metadata.goog",
    "metadata.google.internal",
    "metadata.platformequinix.com",
    "metadata.tencentyun.com",
}
_METADATA_NETWORKS = [
    ip_network(network)
    for network in (
        "100.100.100.200",  # Alibaba
        "168.63.129.16",  # Azure
        "192.0.0.192",  # Oracle
        "fd00:42::42",  # Scaleway
        "fd00:a9fe:a9fe::1",  # Akamai
        "fd00:c1::a9fe:a9fe",  # Oracle
        "fd00:ec2::/32",  # AWS
        "fd20:ce::254",  # Google
    )
]
# Mapped, translated, compatible and NAT64: each ends in an IPv4 address.
_IPV4_CARRIERS = [ip_network(f"{prefix}/96") for prefix in ("::ffff:0:0", "::ffff:0:0:0", "::", "64:ff9b::")]
_LOCAL_NAT64 = ip_network("64:ff9b:1::/48")


def refusal(first_host: str, host: str, addresses: Iterable[str]) -> str | None:
    """Why `host`, which has `addresses`, may not be reached from a URL that named `first_host`; `None` if it may."""
    found = [ip_address(address.partition("%")[0]) for address in addresses]
    if spelled := _literal(host) or _odd_literal(host):
        found.append(spelled)
    if _plain(host) in _METADATA_NAMES or any(map(_is_forbidden, found)):
        return f"{host} is a link-local, multicast or cloud metadata address, which is never fetched. Do without it."
    is_private = _is_localhost(host) or any(map(_is_private, found))
    if is_private and not (names_local(first_host) and names_local(host)):
        return (
            f"{host} leads to a private or loopback address, which is fetched only when the URL that you give is "
            "localhost or that address, plainly written. Use another source, or ask the user."
        )
    return None


def names_local(host: str) -> bool:
    """Whether whoever approves a URL with this host can see that it is not public."""
    address = _literal(host)
    return _is_private(address) if address else _is_localhost(host)


def is_loopback(host: str) -> bool:
    address = _literal(host)
    return _target(address).is_loopback or address.is_unspecified if address else _is_localhost(host)


def fixed_addresses(host: str) -> list[str]:
    """The addresses of a host that needs no lookup. No resolver gets to say what localhost is."""
    if address := _literal(host) or _odd_literal(host):
        return [str(address)]
    return ["127.0.0.1", "::1"] if _is_localhost(host) else []


def _plain(host: str) -> str:
    return host.lower().strip("[]").rstrip(".")


def _is_localhost(host: str) -> bool:
    return _plain(host).rpartition(".")[2] == "localhost"


def _literal(host: str) -> Address | None:
    with suppress(ValueError):
        return ip_address(_plain(host).partition("%")[0])
    return None


def _odd_literal(host: str) -> Address | None:
    """Resolvers also take octal, hexadecimal and fewer than four parts."""
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(_plain(host)))
    return None


def _target(address: Address) -> Address:
    """The IPv4 address that an IPv6 one stands for, if it does."""
    if isinstance(address, IPv4Address) or int(address) <= 1:
        return address
    if any(address in network for network in _IPV4_CARRIERS):
        return IPv4Address(address.packed[12:])
    return address.sixtofour or (address.teredo[1] if address.teredo else address)


def _is_forbidden(address: Address) -> bool:
    readings = [_target(address)]
    if address in _LOCAL_NAT64:  # the site picks a prefix of 48, 56, 64 or 96 bits, and the ninth byte is skipped
        packed = address.packed[:8] + address.packed[9:]
        readings += [IPv4Address(packed[start : start + 4]) for start in (6, 7, 8, 11)]
    return any(
        reading.is_link_local or reading.is_multicast or any(reading in network for network in _METADATA_NETWORKS)
        for reading in readings
    )


def _is_private(address: Address) -> bool:
    target = _target(address)
    return not target.is_global or (isinstance(target, IPv6Address) and (target.is_site_local or target.is_reserved))
