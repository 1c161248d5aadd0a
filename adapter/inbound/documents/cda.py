"""The signed content of a CDA document."""

from xml.etree.ElementTree import Element, tostring

from adapter.errors import UnreadableError
from adapter.inbound.documents.html import html_text
from adapter.inbound.documents.limits import tidy

_CDA = "{urn:hl7-org:v3}"


def enclosed(root: Element) -> Element | None:
    """The document of another format that stands in for its sections, if there is one."""
    if root.tag != f"{_CDA}ClinicalDocument":
        raise UnreadableError("it is XML, but not a CDA ClinicalDocument")
    body = root.find(f"{_CDA}component/{_CDA}nonXMLBody/{_CDA}text")
    if body is not None and body.get("compression"):
        raise UnreadableError("the CDA document's body is compressed, and is never inflated")
    return body


def narrative_text(root: Element) -> str:
    """The narrative is what the author signed; the header and the coded entries are left out."""
    try:
        return tidy("\n\n".join(map(_section, _sections(root.find(f"{_CDA}component/{_CDA}structuredBody")))))
    except RecursionError:
        raise UnreadableError("the CDA document is nested too deeply") from None


def _sections(parent: Element | None) -> list[Element]:
    children = [] if parent is None else parent.findall(f"{_CDA}component/{_CDA}section")
    return [each for child in children for each in (child, *_sections(child))]


def _section(section: Element) -> str:
    title, narrative = section.findtext(f"{_CDA}title", "").strip().rstrip(":"), section.find(f"{_CDA}text")
    heading = f"{title}:\n" if title else ""
    if narrative is None:
        return heading
    for element in narrative.iter():
        element.tag = element.tag.removeprefix(_CDA)
    return heading + html_text(tostring(narrative, encoding="unicode"))
