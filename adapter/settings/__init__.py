"""Settings, from flags, then `RADOBS_*` variables, then one TOML file."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from adapter.errors import SetupError
from adapter.settings.access import Access
from adapter.settings.archive import Archive
from adapter.settings.destination import AnyDestination, Destination, OruDestination
from adapter.settings.feed import Feed
from adapter.settings.fields import Port
from adapter.settings.retention import Retention
from adapter.settings.server import Server
from adapter.settings.source import Source

__all__ = ["HOOK", "LOCAL", "MAIN", "Destination", "Feed", "OruDestination", "Settings", "Source", "load"]

MAIN = "main"  # the name of the feed and of the destination that flags set up
LOCAL = "local"  # the service's own store, as a destination
HOOK = "fhir"  # the DiagnosticReport endpoint, as a feed


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RADOBS_", env_nested_delimiter="__", frozen=True, extra="forbid")

    data_dir: Path = Path("radobs-data")
    http_host: str = "127.0.0.1"
    http_port: Port = 8080
    api_token: SecretStr | None = Field(default=None, min_length=16)
    model: Path | None = None
    threads: int | None = Field(default=None, gt=0)
    max_message_bytes: int = Field(default=50_000_000, gt=0)
    fhir_source: Source | None = None
    feeds: dict[str, Feed] = Field(default={MAIN: Feed()}, min_length=1)
    destinations: dict[str, AnyDestination] = {}
    archive: Archive = Archive()
    access: Access = Access()
    retention: Retention = Retention()
    database_url: SecretStr | None = None

    @field_validator("feeds", "destinations")
    @classmethod
    def _free_names(cls, sections: dict[str, Any]) -> dict[str, Any]:
        if sections.keys() & {LOCAL, HOOK}:
            raise ValueError(f"the names {LOCAL!r} and {HOOK!r} are reserved")
        return sections

    @field_validator("destinations")
    @classmethod
    def _one_writer(cls, sections: dict[str, AnyDestination]) -> dict[str, AnyDestination]:
        urls = [each.url for each in sections.values() if isinstance(each, Destination) and not each.shadow]
        if len(set(urls)) < len(urls):
            raise ValueError("two have the same `url`, and their writes would race to make duplicates")
        return sections

    @model_validator(mode="after")
    def _tests_stay_apart(self) -> Self:
        """All feeds share one store, where a test message could supersede a real report, and every destination."""
        if not self.test:
            return self
        feed = next(f"feeds.{name}" for name, each in self.feeds.items() if each.test)
        cause = f"{feed} takes test or training messages (`processing_ids`)"
        if live := [f"feeds.{name}" for name, each in self.feeds.items() if not each.test]:
            raise ValueError(f"{cause}, and {live[0]} production ones: give each kind a service and `data_dir`")
        peers = {f"destinations.{name}": each.test for name, each in self.destinations.items()}
        peers |= {"fhir_source": self.fhir_source.test} if self.fhir_source else {}
        if unmarked := [name for name, test in peers.items() if not test]:
            raise ValueError(f"{cause}, so {' and '.join(unmarked)} must be a test system, marked `test = true`")
        return self

    @property
    def test(self) -> bool:
        """The service is for test or training messages."""
        return any(feed.test for feed in self.feeds.values())

    @property
    def source(self) -> Source | None:
        """The server that reports come from: `fhir_source`, else the only FHIR destination, with its credential."""
        servers = [each for each in self.destinations.values() if isinstance(each, Destination)]
        if self.fhir_source or len(servers) != 1:
            return self.fhir_source
        return Source(**servers[0].model_dump(include={*Server.model_fields}, exclude_unset=True))


def load(
    config: Path | None = None,
    *,
    feed: dict[str, object] | None = None,
    destination: dict[str, object] | None = None,
    **flags: object,
) -> Settings:
    """Flags that are None were not given. Those in `feed` and `destination` apply to the only one there is."""
    try:
        values = tomllib.loads(config.read_text("utf-8-sig")) if config else {}
        values = _merged(values, EnvSettingsSource(Settings)())
        values = _merged(values, _given(flags))
        for name, section in (("feeds", feed), ("destinations", destination)):
            if given := _given(section or {}):
                values = _merged(values, {name: {_only(name, values): given}})
        return Settings(**values)
    except ValidationError as error:
        raise SetupError(f"wrong settings: {'; '.join(_problems(error))}") from None
    except (OSError, ValueError, SettingsError) as error:
        raise SetupError(f"cannot read the settings in {config or 'the environment'}: {error}") from error


def _problems(error: ValidationError) -> Iterator[str]:
    for each in error.errors():
        place = list(map(str, each["loc"]))
        if place[:1] == ["destinations"]:
            del place[2:3]  # the kind of destination, which is no key of the file
        if each["type"] != "default_factory_not_called":
            yield ": ".join(filter(None, (".".join(place), each["msg"].removeprefix("Value error, "))))


def _given(flags: dict[str, object]) -> dict[str, object]:
    return {name: value for name, value in flags.items() if value is not None}


def _only(name: str, values: dict[str, Any]) -> str:
    first, *others = values.get(name) or [MAIN]
    if others:
        raise SetupError(f"there are several {name}, so a flag cannot say which it means: use the settings file")
    return str(first)


def _merged(low: dict[str, Any], high: dict[str, Any]) -> dict[str, Any]:
    both = [name for name in low.keys() & high.keys() if isinstance(low[name], dict) and isinstance(high[name], dict)]
    return low | high | {name: _merged(low[name], high[name]) for name in both}
