"""A selection together with the settings that apply to it."""

from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from pydantic import ValidationError

from adapter import modality
from adapter.archive.sources.selection import Selection
from adapter.errors import SetupError
from adapter.inbound import columns
from adapter.inbound.columns import Layout
from adapter.settings import Destination, Feed, Settings, Source
from adapter.settings.server import Server

CONFIGURED = "fhir"  # as a source, the server that the settings name

_OF_A_FEED = ("encoding", "timezone", "accession_system", "patient_system")


class Options(Struct, frozen=True, kw_only=True):
    selection: Selection
    feed: Feed
    layout: Layout
    limit: int
    server: Source | None

    @property
    def patient_system(self) -> str | None:
        """In which a server's Patient is looked up. Without it, `Patient/7` beside an ORU would pass for a move."""
        if not self.server:
            return None
        return self.selection.patient_system or self.server.patient_system


def is_server(source: str) -> bool:
    return source == CONFIGURED or source.lower().startswith(("http://", "https://"))


def checked(selection: Selection, settings: Settings) -> Selection:
    """The selection as a job should store it, with an absolute path or URL. Raises SetupError if it is wrong."""
    try:
        selection = msgspec.convert(msgspec.to_builtins(selection), Selection)
    except msgspec.ValidationError as error:
        raise SetupError(f"wrong option: {error}") from None
    if selection.since and selection.until and selection.since > selection.until:
        raise SetupError(f"the first day, {selection.since}, is after the last, {selection.until}")
    chosen = options(selection, settings)
    selection, server = chosen.selection, chosen.server
    if server and is_server(selection.source):
        return replace(selection, source=server.url)
    path = Path(selection.source)
    if not selection.source or not (path.is_file() or path.is_dir()):
        raise SetupError(f"there is no file or folder {selection.source!r}")
    return replace(selection, source=str(path.resolve()), fhir_base=server.url if server else None)


def normalised(selection: Selection) -> Selection:
    named = columns.named(f"{role}={name}" for role, name in selection.columns.items())
    return replace(selection, columns=named, modalities=tuple(map(_modality, selection.modalities)))


def options(selection: Selection, settings: Settings) -> Options:
    selection = normalised(selection)
    url = selection.source if is_server(selection.source) else selection.fhir_base
    try:
        return Options(
            selection=selection,
            feed=_feed(selection, settings),
            layout=Layout(columns=tuple(selection.columns.items()), date_order=selection.date_order),
            limit=settings.max_message_bytes,
            server=_server(url, settings) if url else None,
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise SetupError(f"wrong {first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}") from None


def _modality(name: str) -> str:
    if found := modality.normalised(name):
        return found
    raise SetupError(f"there is no modality {name!r}: choose from {', '.join(modality.MODALITIES)}")


def _feed(selection: Selection, settings: Settings) -> Feed:
    """Another feed's authorities could name the wrong patient, so none is taken for granted."""
    if not selection.feed and len(settings.feeds) > 1 and not is_server(selection.source):
        raise SetupError(f"name the feed whose settings apply with --feed: {', '.join(settings.feeds)}")
    name = selection.feed or next(iter(settings.feeds))
    if name not in settings.feeds:
        raise SetupError(f"there is no feed {name!r}: choose from {', '.join(settings.feeds)}")
    given = {field: value for field in _OF_A_FEED if (value := getattr(selection, field))}
    return Feed(**dict(settings.feeds[name]) | given)


def _server(url: str, settings: Settings) -> Source:
    """A URL has a credential only if the settings give one for that very URL."""
    if settings.source and url.rstrip("/") in (CONFIGURED, settings.source.url):
        return settings.source
    if url == CONFIGURED:
        raise SetupError("the settings have no `fhir_source`: give the server's URL, or ./fhir for a folder")
    for each in settings.destinations.values():
        if isinstance(each, Destination) and each.url == url.rstrip("/"):
            return Source(**each.model_dump(include={*Server.model_fields}, exclude_unset=True))
    return Source(url=url)
