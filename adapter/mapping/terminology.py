"""Verify codes with the site's FHIR terminology server. Only systems, codes and displays are sent."""

from collections.abc import Collection, Iterable
from contextlib import closing
from itertools import islice

from pydantic import SecretStr, ValidationError

from adapter.errors import DeliveryError, SetupError, UnavailableError
from adapter.outbound.fhir_server import FhirServer
from adapter.settings import Destination
from mappings.checks import Placed, system_uri
from mappings.overlay import MOST_PROBLEMS, MappingError, Rule


def verify(rules: Iterable[Placed], url: str, token: str | None = None, systems: Collection[str] = ()) -> int:
    """How many codes the server confirmed, of these systems or of all. Raises unless it confirmed every one."""
    chosen = {*map(system_uri, systems)}
    coded = [(place, rule) for place, rule in rules if rule.code and (not chosen or rule.system in chosen)]
    try:
        destination = Destination(url=url, token=SecretStr(token) if token else None)
    except ValidationError as error:
        raise SetupError(f"the terminology server's URL is wrong: {error.errors()[0]['msg']}") from None
    with closing(FhirServer(destination)) as server:
        refused = (
            f"{place}: {rule.code} is not confirmed: {why}" for place, rule in coded if (why := _ask(server, rule))
        )
        if problems := list(islice(refused, MOST_PROBLEMS)):
            raise MappingError(*problems)
    return len(coded)


def _ask(server: FhirServer, rule: Rule) -> str | None:
    asked = {"url": rule.system, "code": rule.code} | ({"display": rule.display} if rule.display else {})
    try:
        answer = server.get("CodeSystem/$validate-code", **asked)
    except UnavailableError as error:
        raise SetupError(f"the codes cannot be verified: {error}") from error
    except DeliveryError as error:
        return str(error)
    said = {each.get("name"): each for each in answer.get("parameter", ())}
    if said.get("result", {}).get("valueBoolean") is True:
        return None
    return str(said.get("message", {}).get("valueString") or f"the server does not know it in {rule.system}")
