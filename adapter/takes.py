"""What a destination takes, beyond the findings of signed English reports."""

from msgspec import Struct

from adapter.settings import LOCAL, Settings


class Takes(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """It is stored with each report, for a remap and for a destination that has left the settings."""

    unsigned: bool = False
    chinese: bool = False
    critical_flags: bool = False


OWN_STORE = Takes(chinese=True)


def takes_of(settings: Settings) -> dict[str, Takes]:
    """By destination, the service's own store first."""
    return {LOCAL: OWN_STORE} | {
        name: Takes(unsigned=each.unsigned, chinese=each.chinese, critical_flags=each.critical_flags)
        for name, each in settings.destinations.items()
    }
