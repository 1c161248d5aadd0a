"""XML as a tree, with no entity expanded."""

from xml.etree.ElementTree import Element, ParseError

from adapter.errors import UnreadableError
from adapter.inbound.documents.limits import MAX_TAGS, check


def xml_of(data: bytes, charset: str | None) -> Element:
    from defusedxml import DefusedXmlException, ElementTree

    check(data.count(b"<"), MAX_TAGS, "tags")
    check(data.count(b"="), 5 * MAX_TAGS, "attributes")
    try:
        return ElementTree.fromstring(data.decode(charset).lstrip() if charset else data.lstrip())
    except DefusedXmlException:
        raise UnreadableError("the XML declares entities, which are never expanded") from None
    except (ParseError, ValueError) as error:
        raise UnreadableError(f"the XML is not well-formed: {error}") from None
