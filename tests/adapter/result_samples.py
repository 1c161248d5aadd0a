"""Flat results made without the model."""

import uuid

from msgspec.structs import replace
from typer.testing import CliRunner

from adapter import pipeline
from adapter.cli import app
from adapter.report import Patient, Report
from adapter.results import result_of
from adapter.store import results
from fhir_profiles.elements import Identifier
from mappings.coder import load
from nlp.analysis import Analysis, Mention
from nlp.interpretation import linked, with_mentions
from tests.adapter.peers import MRN

HEAD = "CT head"


def said(phrase, organ="brain", **attributes):
    injury = {"infarct": "stroke", "edema": "edema"}.get(phrase, "hemorrhage") if organ == "brain" else None
    return {"phrase": phrase, "organ": organ, "injury": injury, **attributes}


def result(name, *sayings, procedure=HEAD, mrn="P1", day="2026-03-01", **fields):
    """A report with a sentence for each of `sayings`. `name` is its id and accession number."""
    text, mentions, coder = "", [], load()
    for each in sayings:
        opening = len(text)
        text += "No " if each.get("certainty") == "absent" else "There is "
        start, end = len(text), len(text) + len(each["phrase"])
        text += f"{each['phrase']}. "
        mentions.append(Mention(start=start, end=end, text=each["phrase"], sentence=(opening, end + 1), **each))
    bare = Analysis(text=text, language="en", model="m", brain_injuries={} if procedure == HEAD else None)
    analysis = with_mentions(bare, linked(mentions, coder.vocabulary), coder.vocabulary)
    report = Report(text=text, procedure=procedure, effective=day, **fields)
    if mrn:
        patient = Patient(identifiers=(Identifier(system=MRN, value=mrn),))
        report = replace(report, patient=patient, accessions=(Identifier(system=None, value=name),))
    ids = [str(uuid.uuid4()) for _ in range(pipeline.count_ids(analysis))]
    return result_of(report, analysis, ids, coder, report_id=name, source="live" if mrn else "archive")


def store(database, *records):
    with database.write() as tx:
        results.replace(tx, records)


def command(folder, line, *more, status=0):
    outcome = CliRunner().invoke(app, [*line.split(), *map(str, more), "--data-dir", str(folder)])
    assert outcome.exit_code == status, (outcome.output, outcome.exception)
    return outcome.output
