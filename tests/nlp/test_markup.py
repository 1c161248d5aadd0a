import random
import re
from pathlib import Path

import pytest

from nlp import training
from nlp.training import augment, markup


def words(passage, span):
    return passage.text[slice(*span)]


def test_a_line_gives_text_spans_and_values():
    passage = markup.parse(
        r"A 3 mm \[x\]\n[nodule|lung present new sig left nodular|size=1.3 cm|at=apex] of 1.3 cm, apex."
    )
    (mention,) = passage.mentions
    assert passage.text == "A 3 mm [x]\nnodule of 1.3 cm, apex."
    assert words(passage, mention.span) == "nodule"
    assert {key: words(passage, span) for key, span in mention.links.items()} == {"size": "1.3 cm", "at": "apex"}
    assert (mention.values["change"], mention.values["side"], mention.values["size_mm"]) == ("new", "left", (13,))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("[mass|lung present]", "no significance"),
        ("[mass|lung present sig huge]", "unknown flag 'huge'"),
        ("[mass|lung present sig left right]", "two values for side"),
        ("[mass|lung present resolved sig]", "resolved finding is absent"),
        ("13 mm [mass|lung present sig|size=3 mm]", "does not repeat"),
        ("[mass|lung absent", "stray or nested"),
    ],
)
def test_errors_name_file_line_and_cause(tmp_path, line, cause):
    path = tmp_path / "site.txt"
    path.write_text(f"# ours\n\n{line}\n")
    with pytest.raises(markup.MarkupError, match=f"site.txt:3: .*{cause}"):
        markup.read([path])


def test_the_examples_in_the_manual_parse():
    manual = (Path(__file__).parents[2] / "docs" / "labels.md").read_text()
    lines = [line for block in re.findall(r"```\n(.+?)\n```\n", manual, re.S) for line in block.splitlines()]
    assert len(lines) > 4
    assert all(markup.parse(line).mentions for line in lines)


def test_augmentation_keeps_every_label_on_its_words():
    rng = random.Random(1)

    def labelled(passages):
        spans = [(p, span) for p in passages for m in p.mentions + p.cues for span in (m.span, *m.links.values())]
        return sorted(re.sub(r"(?i)left|right|[rl]t\b|\W", "", words(p, span)).lower() for p, span in spans)

    passages = rng.sample(markup.read(training.corpus()), 900)
    for group in zip(passages[::3], passages[1::3], passages[2::3], strict=True):
        assert labelled([augment.join([augment.vary(p, rng) for p in group], rng)]) == labelled(group)


def test_mirroring_swaps_the_side_with_the_word():
    passage = markup.parse("Left [effusion|pleura present sig left].")
    varied = [augment.vary(passage, random.Random(seed)) for seed in range(30)]
    assert {(p.text.split()[0].lower(), p.mentions[0].values["side"]) for p in varied} == {
        ("left", "left"),
        ("right", "right"),
    }


def test_renaming_keeps_the_labels_and_the_words_around():
    passage = markup.parse("Left [effusion|pleura present sig left|size=9 mm] of 9 mm.")
    others = [markup.parse(line) for line in ("[Empyema|pleura present sig]", "[Cyst|liver present sig]")]
    names = augment.names_by_kind([passage, *others])
    varied = [augment.renamed(passage, names, random.Random(seed)) for seed in range(60)]
    assert {p.text for p in varied} == {"Left effusion of 9 mm.", "Left empyema of 9 mm."}
    assert {words(p, p.mentions[0].links["size"]) for p in varied} == {"9 mm"}


def test_renaming_never_makes_a_disease_insignificant():
    passage = markup.parse("Basal [scarring|lung present insig].")
    others = [
        markup.parse("No [pneumonia|lung absent]. [Opacity|lung present sig]."),
        markup.parse("The [opacity|lung present insig] is an old [band|lung present insig]."),
    ]
    names = augment.names_by_kind([passage, *others])
    varied = {augment.renamed(passage, names, random.Random(seed)).text for seed in range(200)}
    assert varied == {"Basal scarring.", "Basal band."}
    bare = augment.terse(others * 200, names, random.Random(0))
    judged = {
        words(each, mark.span).lower() for each in bare for mark in each.mentions if "significance" in mark.values
    }
    assert judged == {"pneumonia", "band"}


def test_a_terse_passage_names_the_finding_alone():
    passage = markup.parse("Stable old left [infarct|brain present unchanged insig left chronic stroke].")
    made = list(augment.terse([passage] * 500, augment.names_by_kind([passage]), random.Random(0)))
    assert {"Infarct.", "Chronic infarct."} < {p.text for p in made}
    for each in made:
        (mark,) = each.mentions
        assert words(each, mark.span).lower() == "infarct"
        assert (mark.values["side"], mark.values["change"]) == (None, "indeterminate")
        assert (mark.values["certainty"] == "present") == (each.text in ("Infarct.", "Chronic infarct."))
