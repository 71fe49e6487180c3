"""The guard as a pure function: no address or name here is ever looked up or connected to."""

import pytest

from omni.tools.web.guard import fixed_addresses, is_loopback, refusal

PUBLIC = "93.184.216.34"
FORBIDDEN = """169.254.169.254 169.254.0.1 100.100.100.200 168.63.129.16 192.0.0.192 224.0.0.1 fe80::1 fe80::1%eth0
    fd00:ec2::254 fd20:ce::254 ::ffff:169.254.169.254 ::ffff:0:a9fe:a9fe ::a9fe:a9fe 64:ff9b::a9fe:a9fe
    64:ff9b:1::a9fe:a9fe 64:ff9b:1:a9fe:a9:fe00:: 2002:a9fe:a9fe:: 2001:0:1:1::5601:5601"""
FORBIDDEN_SPELLINGS = """2852039166 0xa9fea9fe 0251.0376.0251.0376 169.254.43518 0xA9.254.0251.254 169.254.169.254.
    [fe80::1] metadata metadata.google.internal METADATA.Google.Internal. instance-data"""
PRIVATE = "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 100.64.0.1 ::1 :: fd12::1 fec0::1 ::ffff:10.0.0.1"


@pytest.mark.parametrize("address", FORBIDDEN.split())
def test_link_local_and_metadata_addresses_are_always_refused(address):
    assert "never" in refusal(address, address, [])
    assert "never" in refusal("localhost", "localhost", [address])
    assert "never" in refusal("example.com", "example.com", [PUBLIC, address])


@pytest.mark.parametrize("host", FORBIDDEN_SPELLINGS.split())
def test_their_names_and_odd_spellings_need_no_lookup(host):
    assert "never" in refusal(host, host, [])
    assert "never" in refusal("localhost", host, [PUBLIC])


@pytest.mark.parametrize("address", [*PRIVATE.split(), "64:ff9b::7f00:1"])
def test_a_private_address_must_be_asked_for(address):
    assert refusal(address, address, [address]) is None
    assert refusal("localhost", address, [address]) is None
    assert "private" in refusal("example.com", "example.com", [PUBLIC, address])
    assert "private" in refusal("example.com", address, [address])
    assert "private" in refusal(PUBLIC, address, [])
    assert "private" in refusal("localhost", "example.com", [address])


@pytest.mark.parametrize("host", ["localhost", "LocalHost.", "app.localhost"])
def test_localhost(host):
    assert is_loopback(host)
    assert refusal(host, host, fixed_addresses(host)) is None
    assert "private" in refusal("example.com", host, [])


@pytest.mark.parametrize("host", ["2130706433", "0x7f.1", "localhost.example.com", "127.0.0.1.example.com"])
def test_a_disguise_does_not_count_as_asking(host):
    assert "private" in refusal(host, host, ["127.0.0.1"])


@pytest.mark.parametrize("address", [PUBLIC, "2606:4700::1111", f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}"])
def test_public_addresses_pass(address):
    assert refusal("example.com", "example.org", [address]) is None
    assert refusal("localhost", address, [address]) is None
    assert not is_loopback(address)
