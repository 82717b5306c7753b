"""Host names and addresses, as requests and settings give them."""

import ipaddress
from functools import lru_cache


def is_loopback(host: str) -> bool:
    address = parsed_address(host[:64])
    return address.is_loopback if address else host.lower().rstrip(".") == "localhost"


@lru_cache(maxsize=256)
def parsed_address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
