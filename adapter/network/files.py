"""The network as a page that needs no other file, and as GraphML."""

from collections.abc import Callable
from io import BytesIO

from jinja2 import Environment, PackageLoader, StrictUndefined
from msgspec import to_builtins

from adapter.network.graph import Tally

MOST_IN_PAGE = 20_000  # paths, which come to about 3 MB


def drawing(tally: Tally, threshold: int = 1) -> object:
    """What the template `network_drawing.html` takes."""
    return to_builtins(tally.network(threshold, MOST_IN_PAGE))


def page(tally: Tally, threshold: int = 1) -> bytes:
    """The console's drawing, with its stylesheets and script written into it."""
    templates = Environment(
        loader=PackageLoader("adapter", "web/console/templates"), autoescape=True, undefined=StrictUndefined
    )
    static = PackageLoader("adapter", "web/console/static")
    own = {name: static.get_source(templates, name)[0] for name in ("console.css", "network.css", "network.js")}
    return templates.get_template("network_file.html").render(network=drawing(tally, threshold), own=own).encode()


def graphml(tally: Tally, threshold: int = 1) -> bytes:
    import networkx

    network, file = tally.network(threshold), BytesIO()
    graph: networkx.DiGraph[int] = networkx.DiGraph(reports=network.reports, threshold=threshold)
    for place, node in enumerate(network.nodes):
        graph.add_node(place, label=node.label, part=node.part, reports=node.reports, synonyms="|".join(node.synonyms))
        if node.parent is not None:
            graph.add_edge(node.parent, place, weight=node.reports)
    networkx.write_graphml_xml(graph, file, named_key_ids=True)
    return file.getvalue()


WRITERS: dict[str, Callable[[Tally, int], bytes]] = {".html": page, ".graphml": graphml}
