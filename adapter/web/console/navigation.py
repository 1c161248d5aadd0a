"""The entries of the console's menu."""

from msgspec import Struct

from adapter.access.roles import Role

# In the menu's order, each with its group and the outline of its icon in a square of 24.
_PLACES = {
    "Overview": ("Traffic", "M3 12h4l3-8 4 16 3-8h4"),
    "Messages": ("Traffic", "M3 5h18v14H3zM3 7l9 6 9-6"),
    "Review": ("Findings", "M4 4h16v16H4zM8 12l3 3 5-6"),
    "Follow-up": ("Findings", "M4 6h16v14H4zM4 11h16M8 3v5M16 3v5"),
    "Cohorts": ("Findings", "M4 20h16M7 16v-5M12 16V5M17 16V8"),
    "Network": ("Findings", "M10 3h4v4h-4zM3 17h4v4H3zM17 17h4v4h-4zM11 7L6 17M13 7l5 10M7 19h10"),
    "Archive": ("Tools", "M3 4h18v5H3zM5 9v11h14V9M10 13h4"),
    "Mappings": ("Tools", "M4 8h15l-4-4M20 16H5l4 4"),
    "Try it": ("Tools", "M7 4l13 8-13 8z"),
    "Users": ("Admin", "M12 12a4 4 0 100-8 4 4 0 000 8zM4 21c0-4 4-6 8-6s8 2 8 6"),
    "Audit": ("Admin", "M12 3l8 3v6c0 5-4 8-8 9-4-1-8-4-8-9V6zM9 10h6M9 14h6"),
}
_OTHER = ("More", "M5 12h14")


class Entry(Struct, frozen=True, kw_only=True):
    title: str
    path: str
    role: Role = Role.VIEWER
    also: tuple[str, ...] = ()  # other paths under which it is the current entry

    @property
    def rank(self) -> int:
        return [*_PLACES, self.title].index(self.title)

    @property
    def group(self) -> str:
        return _PLACES.get(self.title, _OTHER)[0]

    @property
    def icon(self) -> str:
        return _PLACES.get(self.title, _OTHER)[1]

    def covers(self, path: str) -> bool:
        return any(f"{path}/".startswith(f"{each}/") for each in (self.path, *self.also))
