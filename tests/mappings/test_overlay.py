"""A site's files, from their bytes to the codes that they give."""

import io
import json
from datetime import date

import pytest
from fhir.resources.R4B.conceptmap import ConceptMap
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook

from mappings import checks, coder, files, overlay
from mappings.overlay import MappingError, Rule
from mappings.systems import OWN, RADLEX, SNOMED
from nlp.analysis import Mention

LOCAL = "urn:oid:2.999.7"
HEADER = "action,kind,key,system,code,display,phrase,organs\n"
SAMPLE = HEADER + (
    f"code,,pleural_effusion,{LOCAL},007,Épanchement,,\n"
    "code,,pneumonia,SNOMED,233604007,Lung infection,,\n"
    "remove,,pneumothorax,RadLex,,,,\n"
    "phrase,,pleural_effusion,,,,PE|wet pleura,lung\n"
    "phrase,site,right_upper_lobe,,,,LSD,\n"
    "suppress,,mass,,,,,\n"
    "negative,,pneumothorax,,,,PTX,\n"
)


def read(content, name="site.csv"):
    return [rule for _, rule in files.read(content.encode() if isinstance(content, str) else content, name)]


def workbook(*rows):
    book, file = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def link(codes, text, organ, place=None):
    return codes.vocabulary.link(
        Mention(start=0, end=1, sentence=(0, 1), text=text, phrase=text, organ=organ, place=place)
    )


def test_rules_add_override_and_remove():
    codes = overlay.build(read(SAMPLE))
    assert coder.Coding(LOCAL, "007", "Épanchement") in codes.concept("pleural_effusion").codings
    assert codes.concept("pneumonia").codings[0].display == "Lung infection"
    assert [coding.system for coding in codes.concept("pneumothorax").codings] == [SNOMED, OWN]
    assert codes.suppressed_by("mediastinal_mass") == "mass"
    assert link(codes, "nodule", "lung", "LSD") == ("pulmonary_nodule", "right_upper_lobe")


def test_a_removed_code_is_not_inherited_instead():
    codes = overlay.build(read("action,key,system\nremove,midline_shift,SNOMED\nremove,subdural_hemorrhage,SNOMED"))
    assert SNOMED in str(coder.load().concept("midline_shift"))
    assert [SNOMED in str(codes.concept(key)) for key in ("midline_shift", "subdural_hemorrhage")] == [False, False]
    assert codes.concept("subdural_hematoma") == coder.load().concept("subdural_hematoma")
    inherited_only = overlay.build(read("action,key,system\nremove,midline_shift,SNOMED"))
    assert inherited_only.version != coder.load().version


@pytest.mark.parametrize("key", ["cyst", "mass", "hemorrhage", "atelectasis"])
def test_the_stated_reach_of_a_suppression_is_what_it_suppresses(key):
    codes = overlay.build([Rule(action="suppress", key=key)])
    assert {key, *overlay.reach(key)[0]} == set(filter(codes.suppressed_by, codes.vocabulary.concepts))
    assert not any(map(codes.suppressed_by, overlay.reach(key)[1]))


def test_a_local_phrase_overrides_a_shipped_one_only_where_it_applies():
    codes = overlay.build(read(SAMPLE))
    assert link(codes, "PE", "lung")[0] == "pleural_effusion"
    assert link(codes, "PE", "pulmonary_vessel")[0] == link(coder.load(), "PE", "lung")[0] == "pulmonary_embolism"


def test_a_local_code_is_inherited_but_not_by_an_absence():
    codes = overlay.build(read(f"key,system,code\nmass,{LOCAL},C"))
    assert [LOCAL in str(codes.concept("mediastinal_mass", exact=exact)) for exact in (False, True)] == [True, False]


@pytest.mark.parametrize(
    "content",
    [
        SAMPLE.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        SAMPLE.replace(",", "\t").encode("utf-16"),
        SAMPLE.encode("cp1252"),
        "Our mappings, 2026\n\n" + SAMPLE.replace(HEADER, HEADER.upper()).replace("\n", "\n,,,\n\n"),
        "sep=;\n" + SAMPLE.replace(",", " ; "),
    ],
    ids=["semicolons", "unicode text", "windows", "title", "padded"],
)
def test_files_as_excel_saves_them(content):
    assert read(content) == read(SAMPLE)


def test_a_workbook_with_a_title_and_numbers():
    header = ["Key", "System", "Code", "Checked on"]
    content = workbook(["Ours"], [], header, ["Pneumonia", "SNOMED CT", 233604007, date(2026, 1, 2)])
    assert read(content, "a.xlsx") == [Rule(action="code", key="pneumonia", system=SNOMED, code="233604007")]


@pytest.mark.parametrize("code", [1234567890123456789, date(2026, 1, 2), 1.1])
def test_a_workbook_cell_that_excel_converted(code):
    with pytest.raises(MappingError, match="sheet Sheet, row 2: Excel turned"):
        read(workbook(["key", "system", "code"], ["pneumonia", LOCAL, code]), "a.xlsx")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("code,,pneumonia,SNOMED,233604008", "check digit"),
        ("code,,pneumonia,SNOMED,1.21729E+09", "Excel turned the id into 1.21729E"),
        ("code,,pneumonia,RadLex,RID 12", "malformed RadLex id"),
        ("code,,pneumonia,https://snomed.info/sct,233604007", "not how FHIR names"),
        ("code,,pneumonia,ours,1", "or a URI"),
        (f"code,,pneumonia,{OWN},1", "cannot be changed"),
        ("code,,pneumonia,SNOMED,", "needs a code"),
        (f"code,,pneumonia,{LOCAL},1,Pneumonia, lobar,,", "takes no phrase"),
        ("suppress,,pnuemonia", "unknown concept 'pnuemonia': did you mean pneumonia"),
        (f"code,,lung,{LOCAL},1", "has the `kind` site"),
        ("suppress,site,lung", "unknown kind"),
        ("phrase,,pneumonia,,,,pna,lungs", "unknown organ"),
        ("phrase,,pneumonia,,,,*", "no word"),
        ('suppress,,"cyst\nsuppress,,mass', "quotes"),
        ("suppress,,cyst\nnegative,,cyst", r"conflicts with `suppress cyst` \(site.csv, row 2"),
        ("suppress,,mass\nnegative,,mediastinal_mass", "conflicts"),
        (f"code,,cyst,{LOCAL},1\ncode,,cyst,{LOCAL},2", "conflicts"),
        ("phrase,,cyst,,,,blobs,lung liver\nphrase,,mass,,,,Blob,lung", "conflicts"),
    ],
)
def test_errors_name_file_row_and_cause(rows, cause):
    with pytest.raises(MappingError, match=rf"^site\.csv, row [23]: .*{cause}"):
        read(HEADER + rows)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"", "a.csv", "no header"),
        (b"key,phrase,organz\n", "a.csv", "did you mean organs"),
        (b"key,code\n" + b"\n" * 50_000, "a.csv", "limit of 50,000 rows"),
        (b"x" * 10_000_001, "a.csv", "limit of 10,000,000 bytes"),
        (b"key,code", "a.xlsx", "cannot be read"),
        (b'{"resourceType": "Patient"}', "a.json", "not a ConceptMap"),
        (b"", "a.xls", "must end in"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_cannot_be_used(content, name, cause):
    with pytest.raises(MappingError, match=cause):
        read(content, name)


def test_the_shipped_codes_pass_the_checks_and_are_not_pinned_by_an_import():
    rules = read(files.write(overlay.with_shipped_codes(read(SAMPLE)), "all.csv"))
    assert set(overlay.merged([], rules)) == set(read(SAMPLE))


def test_a_concept_map_is_valid_and_holds_the_codes():
    content = files.write(read(SAMPLE), "a.json")
    assert [group.target for group in ConceptMap.model_validate(json.loads(content)).group] == [LOCAL, SNOMED, RADLEX]
    assert read(content, "a.json") == read(SAMPLE)[:3]
    with pytest.raises(MappingError, match="group 1, element 1: only an equivalent"):
        read(content.replace(b"equivalent", b"narrower"), "a.json")


def test_exported_text_is_no_formula():
    rules = [Rule(action="suppress", key="cyst", note="=1+1")]
    assert b"'=1+1" in files.write(rules, "a.csv")
    assert load_workbook(io.BytesIO(files.write(rules, "a.xlsx"))).active["J2"].data_type == "s"


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.text('a0é中=-,;" ', min_size=1, max_size=8).map(lambda text: " ".join(text.split())).filter(bool))
def test_every_format_gives_back_what_was_exported(text):
    rules = [Rule(action="code", kind="site", key="lung", system=LOCAL, code=text, display=text, note=text)]
    assert [rule for _, rule in checks.check(rules)] == rules
    for name in ("a.csv", "a.xlsx", "a.json"):
        assert read(files.write(rules, name), name) == rules
