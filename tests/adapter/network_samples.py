"""Triplets made without the model."""

from msgspec.structs import replace

from adapter.results import FlatTriplet
from tests.adapter.result_samples import result

MARKUP = '</script><img/src=x>&amp;"]]>{{7*7}}'


def said(*lines):
    """A line is primary|subsidiary|attribute|value."""
    return tuple(
        FlatTriplet(primary=p or None, subsidiary=s or None, attribute=a or None, value=v, location=None)
        for p, s, a, v in (line.split("|") for line in lines)
    )


def chinese(name, *lines, **fields):
    return replace(result(name, **{"procedure": "MR"} | fields), triplets=said(*lines))


def examples():
    return [
        chinese("one", "鼻咽|黏膜||增厚", "鼻咽|肿物|增强后|明显强化", "斜坡|||受侵", day="2026-01-05"),
        chinese("two", "鼻咽部|粘膜||增厚", "鼻咽|黏膜||增厚", "上颌窦|黏膜||完整", f"斜坡|||{MARKUP}\x01"),
        chinese("draft", "翼突|||受侵", status="unsigned"),
        result("english"),
    ]


def paths_of(graph):
    """Each way through a GraphML graph, with the weight of its last edge."""

    def words(node):
        return [*(word for each in graph.pred[node] for word in words(each)), graph.nodes[node]["label"]]

    return {" ".join(words(end)): weight for _, end, weight in graph.edges(data="weight") if not graph.succ[end]}
