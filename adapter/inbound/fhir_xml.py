"""FHIR XML in the shape of FHIR JSON. XML does not say what repeats, so only the lists that radobs reads are lists."""

import re
from xml.etree.ElementTree import Element, tostring

from adapter.errors import UnreadableError
from adapter.inbound.documents.xml import xml_of
from fhir_profiles.elements import Json

_FHIR = "{http://hl7.org/fhir}"
_XHTML = "{http://www.w3.org/1999/xhtml}"
_ROOT = re.compile(rb"""<(?:\w+:)?[A-Z]\w+\s[^<>]{0,1000}?xmlns(?::\w+)?\s*=\s*["']http://hl7\.org/fhir["']""")
_LISTS = frozenset(("basedOn", "category", "coding", "contained", "entry", "notificationEvent", "parameter", "part"))
_LISTS |= {"presentedForm", "result", "specimen"}


def is_fhir(data: bytes) -> bool:
    return data.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"<") and bool(_ROOT.search(data[:16384]))


def resource(data: bytes, charset: str | None = None) -> Json:
    try:
        return _resource(xml_of(data, charset))
    except RecursionError:
        raise UnreadableError("the XML is nested too deeply") from None
    except (UnicodeError, LookupError):
        raise UnreadableError("the XML is not in the character set that was named") from None


def _resource(element: Element) -> Json:
    return {"resourceType": element.tag.removeprefix(_FHIR)} | _children(element, _LISTS | {"identifier"})


def _children(element: Element, lists: frozenset[str]) -> Json:
    children: Json = {}
    for child in element:
        name = child.tag.removeprefix(_FHIR).removeprefix(_XHTML)
        if name != "extension" and (value := _value(child, name)):
            if name in lists:
                children.setdefault(name, []).append(value)
            else:
                children[name] = value
    return children


def _value(element: Element, name: str) -> Json | str:
    if name == "div":
        for each in element.iter():
            each.tag = each.tag.removeprefix(_XHTML)
        return tostring(element, encoding="unicode")
    if name in ("resource", "contained") and len(element):
        return _resource(element[0])
    return element.get("value") or _children(element, _LISTS)
