"""The tile server that an owner may name for the map. Browsers ask it; seenit itself never does."""

import re

from seenit.errors import InputError

_TEMPLATE = re.compile(r"(https?://[a-z0-9.-]+(?::\d+)?)/\S*", re.IGNORECASE | re.ASCII)


def tile_origin(template: str) -> str:
    """Return the one site that the page's security policy must allow for such addresses."""
    found = _TEMPLATE.fullmatch(template)
    if not found or set(re.findall(r"{(\w*)}", template)) != {"z", "x", "y"}:
        raise InputError(
            f"--tiles takes one host's address, such as https://tiles.example/{{z}}/{{x}}/{{y}}.png, "
            f"not {template!r}."
        )
    return found[1].lower()
