"""The example settings load, and the reference of the settings is complete."""

import json
import re
import tomllib
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel, SecretStr
from pydantic_core import to_jsonable_python

from adapter import settings

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "deploy/radobs.toml"
REFERENCE = ROOT / "docs/configuration.md"


def test_the_example_is_safe_as_it_stands():
    loaded, default = settings.load(EXAMPLE), settings.Settings()
    assert loaded.model_dump() == default.model_dump()


@pytest.mark.parametrize("example", [EXAMPLE, ROOT / "deploy/kubernetes/radobs.toml"])
def test_every_commented_setting_can_be_switched_on(example, tmp_path):
    (switched := tmp_path / "radobs.toml").write_text(re.sub(r"(?m)^#(?=\S)", "", example.read_text()))
    assert settings.load(switched).model_dump() != settings.load(example).model_dump()


def sections_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [section for each in get_args(annotation) for section in sections_in(each)]


def defaults(model, path=""):
    """Each setting's full name and default. One name may have two, as there are two kinds of destination."""
    for name, field in model.model_fields.items():
        sections = sections_in(field.annotation)
        for section in sections:
            named = "NAME." if str(field.annotation).startswith("dict[") else ""
            yield from defaults(section, f"{path}{name}.{named}")
        if not sections:
            yield path + name, default_of(field)


def default_of(field):
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True, validated_data={})
    value = value.get_secret_value() if isinstance(value, SecretStr) else to_jsonable_python(value)
    return "none" if value in (None, "", [], {}) else json.dumps(value)


def documented():
    """A table's heading names the sections that its rows belong to."""
    for heading, rows in re.findall(r"(?m)^\| (.*) \| default \|.*\n\|[-|]+\n((?:\|.*\n)+)", REFERENCE.read_text()):
        sections = [f"{each}." for each in re.findall(r"`\[(.+?)\]`", heading)] or [""]
        for name, default in re.findall(r"(?m)^\| `(\S+)` \| (.+?) \|", rows):
            value = json.dumps(tomllib.loads(f"v = {default[1:-1]}")["v"]) if default[0] == "`" else default
            yield from ((section + name, value) for section in sections)


def test_the_reference_has_every_setting_with_its_default():
    assert set(documented()) == set(defaults(settings.Settings))
