"""Which DiagnosticReports are passed over, and why. Many say nothing of their kind, so one is taken in doubt."""

import re

from adapter.inbound.fhir_elements import DiagnosticReport, Event
from adapter.inbound.selection import APPLICATION, LABORATORY
from fhir_profiles import urls
from mappings.systems import BASE

ECHO = "it is an echo of what radobs sent"

_RADIOLOGY = re.compile(r"radiolog|imaging", re.I)
_OTHER_SERVICE = re.compile(r"laborator|patholog|microbiolog|cytolog|ha?ematolog|chemistry|cardiolog", re.I)
_NOTE = re.compile(r"\bnote\b", re.I)
_OWN_NAME = re.compile(rf"(?:^|[/:])(?:99)?{APPLICATION}$", re.I)  # as an EHR carries it over from the outbound ORU


def is_own(resource: Event) -> bool:
    codes = [coding.system for coding in resource.code.coding]
    issuers = [name for each in resource.identifier for name in (each.system, each.assigner.display)]
    own = urls.RESOURCE_IDS in issuers or any(system.startswith(f"{BASE}/CodeSystem/") for system in codes)
    return own or any(_OWN_NAME.search(name) for name in (*codes, *issuers))


def passed_over(report: DiagnosticReport) -> str | None:
    if is_own(report):
        return ECHO
    if _NOTE.search(report.code.name) and not _RADIOLOGY.search(report.code.name):
        return "it is a clinical note (code)"
    codes = {coding.code for category in report.categories for coding in category.coding}
    wordings = (name for each in report.categories for name in (each.text, *(coding.display for coding in each.coding)))
    names = " ".join(dict.fromkeys(filter(None, wordings)))
    if "RAD" in codes or _RADIOLOGY.search(names):
        return None
    if codes & LABORATORY:
        return "it is a laboratory result (category)"
    if _OTHER_SERVICE.search(names):
        return f"the category is {names[:60]!r}, not radiology"
    return "it is a laboratory result: it has a specimen" if report.specimen else None
