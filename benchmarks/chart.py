"""Score what would reach the chart: `radobs analyze --format fhir` on whole reports that are never trained on."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from fhir_profiles.urls import CONFIDENCE, SCORE_PROFILE
from mappings import coder
from mappings.systems import OWN
from nlp import vocabulary

REPORTS = Path(__file__).with_name("chart") / "reports.jsonl"
CODES, WORDS = coder.load(), vocabulary.shipped()


def own(codings):
    return next((c["code"] for c in codings if c["system"] == OWN), None)


def meanings(coded_by_key):
    return {own(map(vars, coded.codings)): key for key, coded in coded_by_key.items()}


CONCEPTS = meanings({key: CODES.concept(key) for key in WORDS.concepts})
CERTAINTIES = meanings({key: CODES.value("certainty", key) for key in ("present", "possible", "absent")})
SIDES = meanings({key: CODES.value("side", key) for key in ("left", "right", "bilateral")})


def written(bundle):
    for entry in bundle.get("entry", []):
        observation = entry["resource"]
        if "valueCodeableConcept" in observation and SCORE_PROFILE not in observation["meta"]["profile"]:
            values = [own(c.get("valueCodeableConcept", {}).get("coding", [])) for c in observation["component"]]
            yield {
                "concept": CONCEPTS.get(own(observation["code"].get("coding", []))),
                "certainty": CERTAINTIES[own(observation["valueCodeableConcept"]["coding"])].replace(
                    "absent", "resolved"
                ),
                "side": next((SIDES[value] for value in values if value in SIDES), None),
                "confidence": next(e["valueDecimal"] for e in observation["extension"] if e["url"] == CONFIDENCE),
                "words": observation["note"][0]["text"],
            }


def same_concept(wanted, got):
    return wanted == got


def related_concept(wanted, got):
    """A broader or narrower concept, or none on one side."""
    return None in (wanted, got) or got in WORDS.concept_line(wanted) or wanted in WORDS.concept_line(got)


def compare(wanted, got, rules):
    """Pair one to one. Gives the number right, the missed and the wrong; optional ones count for nothing."""
    wanted, got, right = sorted(wanted, key=lambda w: w.get("optional", False)), list(got), 0
    for rule in rules:
        for w in list(wanted):
            fits = (g for g in got if (g["certainty"], g["side"]) == (w["certainty"], w["side"]))
            if match := next((g for g in fits if rule(w["concept"], g["concept"])), None):
                wanted.remove(w)
                got.remove(match)
                right += not w.get("optional")
    return right, [w for w in wanted if not w.get("optional")], got


def figures(results):
    counts = np.array([(right, len(missed), len(wrong)) for right, missed, wrong in results])
    drawn = counts[np.random.default_rng(0).integers(len(counts), size=(1000, len(counts)))].sum(1)
    right, missed, wrong = np.vstack([counts.sum(0), drawn]).T
    return ", ".join(
        "{} {:.3f} ({:.3f}-{:.3f})".format(name, share[0], *np.percentile(share, [2.5, 97.5]))
        for name, share in (("precision", right / (right + wrong)), ("recall", right / (right + missed)))
    )


def analyze(output, options):
    command = [Path(sys.executable).with_name("radobs"), "analyze", REPORTS, "--format", output, *options]
    return [
        json.loads(line) for line in subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to radobs analyze.")
    parser.add_argument("--errors", action="store_true", help="print each disagreement")
    args, options = parser.parse_known_args()
    reports = [json.loads(line) for line in REPORTS.read_bytes().splitlines()]
    got = [list(written(bundle)) for bundle in analyze("fhir", options)]

    def scored(rules, threshold=0):
        kept = ([g for g in each if g["confidence"] >= threshold] for each in got)
        return [compare(report["observations"], each, rules) for report, each in zip(reports, kept, strict=True)]

    lenient = [same_concept, related_concept]
    if args.errors:
        for report, (_, missed, wrong) in zip(reports, scored(lenient), strict=True):
            for kind, each in [*(("missed", m) for m in missed), *(("wrong", w) for w in wrong)]:
                print(report["id"], kind, *each.values())
    findings = [finding for line in analyze("jsonl", options) for finding in line["findings"]]
    due = [f for f in findings if f["certainty"] != "absent" or f["change"] == "resolved"]

    def held(threshold=0):
        return f"{sum(bool(f['held']) or round(f['confidence'], 2) < threshold for f in due) / len(due):.1%} held"

    print(f"{len(reports)} reports, {sum(map(len, got))} Observations, {held()}")
    print("the same concept:", figures(scored([same_concept])))
    print("or a related one:", figures(scored(lenient)))
    for threshold in (0.93, 0.95):
        print(f"held under {threshold:.2f}: ", figures(scored(lenient, threshold)), held(threshold))


if __name__ == "__main__":
    main()
