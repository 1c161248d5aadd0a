"""The status that a review gives its Observation."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from adapter.digest import digest
from adapter.review.records import Review
from fhir_profiles.elements import Json

_CLAIMS = ("code", "valueCodeableConcept", "bodySite", "component", "effectiveDateTime")

Resources = dict[str, list[Json]]  # by destination


def finalised(reviews: Sequence[Review], resources: Resources) -> tuple[tuple[Review, ...], Resources]:
    """`final`, and `corrected` for good once it says anything else, whether by a reviewer's hand or by a remap."""
    bodies = {body["id"]: body for each in resources.values() for body in each} if reviews else {}
    noted = tuple(_noted(each, bodies) for each in reviews)
    statuses = {r.finding_id: "corrected" if r.amends else "final" for r in noted if r.state == "standing"}
    return noted, {
        name: [body | {"status": statuses[body["id"]]} if body["id"] in statuses else body for body in each]
        for name, each in resources.items()
    }


def _noted(review: Review, bodies: Mapping[str, Json]) -> Review:
    if review.state != "standing" or review.finding_id not in bodies:
        return review
    claim = digest([bodies[review.finding_id].get(name) for name in _CLAIMS])
    return replace(review, claim=claim, amends=review.amends or review.claim not in (None, claim))
