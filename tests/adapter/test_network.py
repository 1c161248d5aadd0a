"""The knowledge network: its counts, and the command."""

import random
from collections import Counter

import networkx
import pytest

from adapter.network.graph import PARTS, UNNAMED, Tally
from adapter.research.cohort import Cohort
from adapter.store import cohorts
from adapter.store.database import Database
from nlp.vocabulary.chinese import spelled
from nlp.vocabulary.terms import rows
from tests.adapter.network_samples import MARKUP, examples, paths_of, said
from tests.adapter.result_samples import command, store


@pytest.mark.parametrize("seed", range(20))
def test_the_paths_drawn_are_those_said_by_enough_reports(seed):
    chance = random.Random(seed)
    choices = (["甲", "乙", ""], ["甲", "丙", ""], ["甲", ""], "甲丁戊")  # one word plays every part
    reports = [["|".join(map(chance.choice, choices)) for _ in range(chance.randint(1, 9))] for _ in range(40)]
    threshold, most = chance.randint(1, 4), chance.choice([None, 5])
    expected = {k: n for k, n in Counter(line for each in reports for line in set(each)).items() if n >= threshold}

    network = Tally(said(*each) for each in reports).network(threshold, most)
    lines, drawn = [], {}
    for node in network.nodes:
        lines.append(({} if node.parent is None else lines[node.parent]) | {node.part: node.label})
        line = "|".join(lines[-1].get(part, "") for part in PARTS[: PARTS.index(node.part) + 1]).replace(UNNAMED, "")
        assert node.reports == sum(any(f"{one}|".startswith(f"{line}|") for one in each) for each in reports)
        drawn |= {line: node.reports} if node.part == "value" else {}
    assert drawn.items() <= expected.items()
    assert sorted(drawn.values(), reverse=True) == sorted(expected.values(), reverse=True)[:most]
    assert (network.reports, network.paths) == (40, len(expected))
    assert Tally(said(*each[::-1]) for each in reports[::-1]).network(threshold, most) == network


def test_synonyms_merge_and_a_report_counts_once(any_database):
    store(any_database, *examples())
    with any_database.read() as tx:
        network = Tally(cohorts.triplets(tx, Cohort())).network(2)
    assert [(each.label, each.reports, each.synonyms) for each in network.nodes] == [
        ("鼻咽", 2, ("鼻咽部",)),
        ("黏膜", 2, ("粘膜",)),
        ("增厚", 2, ()),
    ]


def test_no_word_has_two_meanings_in_the_table_of_synonyms():
    table = rows("synonyms.csv", "chinese")
    words = [(row["part"], each) for row in table for each in (row["canonical"], *row["variants"].split("|"))]
    assert len(words) == len(set(words))
    assert all(word == spelled(word) for _, word in words)


def test_a_cohort_of_the_store(tmp_path):
    database, file = Database(tmp_path, None), tmp_path / "paths.GraphML"
    store(database, *examples())
    database.close()

    def drawn(options):
        command(tmp_path, f"network {options} -o", file)
        return paths_of(networkx.read_graphml(file))

    first = {"鼻咽 黏膜 增厚": 1, "鼻咽 肿物 增强后 明显强化": 1, "斜坡 受侵": 1}
    assert drawn("--until 2026-01-31") == first
    assert drawn("") == first | {"鼻咽 黏膜 增厚": 2, "上颌窦 黏膜 完整": 1, f"斜坡 {MARKUP}": 1}
    assert "翼突 受侵" in drawn("--unsigned")
    assert drawn("--threshold 2") == {"鼻咽 黏膜 增厚": 2}
    assert file.stat().st_mode & 0o077 == 0

    kept = file.read_bytes()
    for options, output, cause in [
        ("--threshold 3", file, "the most frequent is in 2"),
        ("--modality CT", file, "no readable Chinese report"),
        ("--modality MR reports.csv", file, "files or filters"),
        ("", tmp_path / "paths.png", ".html or .graphml"),
        ("", tmp_path / "nowhere" / "paths.html", "cannot write"),
    ]:
        assert cause in command(tmp_path, f"network {options} -o", output, status=2)
    assert file.read_bytes() == kept


def test_files(tmp_path):
    reports, english, file = tmp_path / "reports.csv", tmp_path / "english.txt", tmp_path / "paths.graphml"
    reports.write_text("id,text\n1,鼻咽黏膜增厚。双侧咽旁间隙清晰。\n2,鼻咽部粘膜增厚。\n", "gb18030")
    english.write_text("There is a small left pleural effusion.")
    assert "no readable Chinese report" in command(tmp_path, "network -o", file, english, status=2)
    assert not file.exists()
    output = command(tmp_path, "network --encoding gb18030 -o", file, reports, english, tmp_path / "gone", status=1)
    assert "gone" in output and "Chinese reports: 2" in output
    assert paths_of(networkx.read_graphml(file)) == {"鼻咽 黏膜 增厚": 2, "咽旁间隙 清晰": 1}
