"""One version of a report, however it arrived. These records are stored, so a new field needs a default."""

from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from adapter.digest import digest
from fhir_profiles.elements import Identifier

Status = Literal["unsigned", "signed", "corrected", "cancelled"]

ONLY_CONFIRMS = "it has no text, and only signs the text that was sent before"
NEEDS_PURGED_TEXT = (
    "an addendum or signature needs text that was purged, so the findings stand as they were and may be out of date: "
    "have the source send the whole report as a correction"
)


class Alias(Struct, frozen=True, kw_only=True):
    """A name by which a source knows a report. The value alone identifies nothing."""

    kind: Literal["accession", "filler", "resource", "document"]
    issuer: str
    value: str


class Patient(Struct, frozen=True, kw_only=True):
    """The source's names for the patient: identifiers, or the id of a resource on a FHIR server."""

    identifiers: tuple[Identifier, ...] = ()
    server: str | None = None
    resource_id: str | None = None

    @property
    def matchable(self) -> tuple[Identifier, ...]:
        return tuple(identifier for identifier in self.identifiers if identifier.system)

    @property
    def key(self) -> str | None:
        """A hash of all names that have an issuer, since one alone may be a placeholder that many people share."""
        names = {(identifier.system, identifier.value) for identifier in self.matchable}
        if self.server and self.resource_id:
            names.add((f"{self.server}/Patient", self.resource_id))
        return digest(sorted(names))[:32] if names else None

    @property
    def label(self) -> str | None:
        """The number that staff know the patient by. It identifies nobody."""
        return next((each.value for each in self.matchable or self.identifiers), self.resource_id)

    @property
    def problem(self) -> str | None:
        """Why no server could say who this is."""
        if self.matchable or self.resource_id:
            return None
        if not self.identifiers:
            return "the report names no patient"
        names = ", ".join(repr(identifier.assigner or "") for identifier in self.identifiers)
        return f"the patient's assigning authority ({names}) maps to no identifier system: add it to `authorities`"

    def same_as(self, other: "Patient") -> bool:
        """True if they share a name and contradict each other in none. In doubt they are different people."""
        mine, theirs = self._names(), other._names()
        shared = mine.keys() & theirs.keys()
        return self == other or (bool(shared) and all(mine[system] & theirs[system] for system in shared))

    def _names(self) -> dict[str | None, set[str]]:
        names: dict[str | None, set[str]] = {f"{self.server}/Patient": {self.resource_id}} if self.resource_id else {}
        for identifier in self.matchable:
            names.setdefault(identifier.system, set()).add(identifier.value)
        return names


class Report(Struct, frozen=True, kw_only=True):
    text: str = ""
    unreadable: str | None = None  # the cause, when there is a body that cannot be read
    status: Status = "signed"
    addendum_only: bool = False  # if cancelled, it takes back an addendum and leaves the rest
    confirms: bool = False  # it signs the version before it; `unreadable` then says that it has no text of its own
    aliases: tuple[Alias, ...] = ()
    document: str | None = None  # which of the report's documents it is a version of, if the source tells them apart
    parent: str | None = None  # the document that it replaces, or adds to
    patient: Patient = Patient()
    pid: str = ""  # the inbound PID segment, which an outbound ORU echoes
    identifier: Identifier | None = None  # how the Observations refer to the report
    accessions: tuple[Identifier, ...] = ()
    procedure: str = ""
    modality: str = ""  # one of `modality.MODALITIES`, if the source or the procedure tells
    effective: str | None = None  # the time of the exam, in FHIR's notation
    issued: str | None = None  # a FHIR instant, if the source gave one
    changed: datetime | None = None  # when the source made this version
    sent: datetime | None = None  # when the source sent or saved it
    purged: str | None = None  # the hash of its text, once retention has removed that

    def without_text(self) -> "Report":
        """What orders the versions, and tells a repeat, stays. Why it could not be read may quote it."""
        unreadable = self.unreadable and (ONLY_CONFIRMS if self.confirms else "it could not be read")
        return replace(self, text="", pid="", unreadable=unreadable, purged=self.text_digest)

    @property
    def text_digest(self) -> str:
        return self.purged or digest(self.text)

    @property
    def frozen(self) -> bool:
        """Its findings stay as they are: nothing speaks against them, and there is no text to work them out from."""
        return bool(self.purged) and self.status != "cancelled" and self.unreadable in (None, NEEDS_PURGED_TEXT)

    @property
    def accession(self) -> str | None:
        """For display; `aliases` identifies."""
        return next((each.value for each in (*self.accessions, self.identifier) if each), None)

    @property
    def problem(self) -> str | None:
        """Why the text cannot be analysed."""
        if self.unreadable or self.status == "cancelled":
            return self.unreadable
        if self.purged:
            return "its text was purged"
        return None if self.text.strip() else "the report has no text"

    @property
    def obstacle(self) -> str | None:
        """Why its findings cannot be put in a patient's record."""
        return None if self.status == "cancelled" or self.confirms else self.problem or self.patient.problem


class Skipped(Struct, frozen=True, kw_only=True):
    """Sound input that is not a radiology report."""

    reason: str
