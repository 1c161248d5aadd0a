"""The profiles and their terminology, in the two forms that servers load."""

import gzip
import io
import tarfile
from collections.abc import Mapping, Sequence
from importlib.resources import files

from msgspec import json

from fhir_profiles.elements import Json
from fhir_profiles.examples import examples
from fhir_profiles.origin import derived_id
from fhir_profiles.terminology import code_system, value_sets
from mappings.coder import Coder
from mappings.systems import BASE

NAME = "radobs.fhir.r4"

_INDEXED = ("resourceType", "id", "url", "version", "kind", "type")


def compiled(name: str) -> Json:
    """A resource of the FHIR Shorthand, as in `CapabilityStatement-radobs-service`."""
    return json.decode(files("fhir_profiles").joinpath("generated", f"{name}.json").read_bytes(), type=Json)


def definitions(coder: Coder) -> list[Json]:
    """Each comes after those that it refers to."""
    names = sorted(each.name for each in files("fhir_profiles").joinpath("generated").iterdir())
    written = [compiled(name.removesuffix(".json")) for name in names if name.endswith(".json")]
    return [code_system(coder), *value_sets(coder), *sorted(written, key=_depth)]


def package_version(release: str, coder: Coder) -> str:
    """Servers keep a package by its name and version, so other mappings must give another version."""
    return f"{release}-m{coder.version}"


def npm_package(release: str, coder: Coder) -> bytes:
    manifest = {
        "name": NAME,
        "version": package_version(release, coder),
        "type": "Conformance",
        "canonical": BASE,
        "description": "Profiles and terminology of the Observations that radobs writes",
        "author": "radobs",
        "fhirVersions": ["4.0.1"],
        "dependencies": {"hl7.fhir.r4.core": "4.0.1"},
    }
    content = _folder("package", definitions(coder)) | _folder("package/example", examples(release, coder))
    return _archive({"package/package.json": manifest} | content)


def loading_bundle(coder: Coder) -> Json:
    """A transaction that can be sent again after an upgrade. It has no examples: they would be clinical data."""
    return {"resourceType": "Bundle", "type": "transaction", "entry": [_entry(each) for each in definitions(coder)]}


def _depth(resource: Json) -> tuple[bool, bool, bool]:
    derived = resource.get("baseDefinition", "").startswith(BASE)
    return resource["resourceType"] == "CapabilityStatement", derived, resource.get("type") != "Extension"


def _entry(resource: Json) -> Json:
    """With our name in the id, as one such as `confidence` may be someone else's on that server."""
    name = resource["id"] if resource["id"].startswith("radobs") else f"radobs-{resource['id']}"
    address = f"{resource['resourceType']}/{name}"
    request = {"method": "PUT", "url": address}
    return {"fullUrl": f"urn:uuid:{derived_id(address)}", "resource": resource | {"id": name}, "request": request}


def _folder(path: str, resources: Sequence[Json]) -> dict[str, Json]:
    named = {f"{each['resourceType']}-{each['id']}.json": each for each in resources}
    index = [
        {"filename": name} | {key: each[key] for key in _INDEXED if isinstance(each.get(key), str)}
        for name, each in named.items()
    ]
    named[".index.json"] = {"index-version": 1, "files": index}
    return {f"{path}/{name}": each for name, each in named.items()}


def _archive(content: Mapping[str, Json]) -> bytes:
    """It holds no times, so the same content gives the same bytes."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for name, each in content.items():
            data, member = json.format(json.encode(each)), tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return gzip.compress(buffer.getvalue(), mtime=0)
