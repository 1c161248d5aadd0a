"""The drawing of the knowledge network, in the console and as a file."""

import networkx
from playwright.sync_api import expect

from adapter.network import files
from adapter.network.graph import Tally
from tests.adapter.network_samples import MARKUP, examples, paths_of, said
from tests.adapter.result_samples import store
from tests.console.driving import text_of


def explore(page):
    values, detail = page.locator(".value > .node > title"), page.locator("#detail")
    expect(values).to_have_text([MARKUP, "受侵", "增厚", "明显强化", "完整"])
    assert page.locator("main img").count() == 0
    page.locator(".node", has_text="增厚").click()
    page.mouse.move(0, 0)
    expect(detail).to_contain_text("鼻咽 (2) → 黏膜 (2) → 增厚 (2): in 2 of 2 reports")
    expect(page.locator(".lit > .node > title")).to_have_text(["鼻咽", "黏膜", "增厚"])
    page.locator(".node", has_text="完整").hover()
    expect(detail).to_contain_text("上颌窦 (1) → 黏膜 (1) → 完整 (1)")
    page.get_by_label("Primary").select_option(label="鼻咽 (2)")
    expect(values).to_have_text(["增厚", "明显强化"])
    page.get_by_label("Search").fill("粘膜 鼻咽")
    expect(values).to_have_text(["增厚"])
    page.get_by_label("Threshold").fill("3")
    expect(page.locator("#trees")).to_have_text("The most frequent path is in 2 reports.")
    page.get_by_role("button", name="Reset").click()
    expect(values).to_have_count(5)
    for _ in range(3):
        page.get_by_label("Zoom in").click()
    stage = page.locator("#stage")
    left, box = stage.evaluate("stage => stage.scrollLeft"), stage.bounding_box()
    page.mouse.move(box["x"] + 300, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 200, box["y"] + 100, steps=2)
    page.mouse.up()
    assert stage.evaluate("stage => stage.scrollLeft") > left > 0


def test_the_console_and_its_file_draw_the_same(start, open_page, tmp_path):
    console = start()
    viewer = console.person("viewer")
    assert "No signed Chinese reports yet" in text_of(viewer.get("/console/network"))
    assert console.api.get("/api/network").status_code == 404
    open_page(console, "viewer").goto("/console/network")  # with nothing to draw, no script may fail
    store(console.database, *examples())
    assert "No Chinese report meets" in text_of(viewer.submit("/console/search", _to="/console/network", modality="CT"))
    assert "unknown concept" in text_of(viewer.submit("/console/search", _to="/console/network", concept="xq")).lower()
    assert console.api.get("/api/network?since=soon").status_code == 400
    graph = networkx.parse_graphml(console.api.get("/api/network?threshold=2").text)
    assert paths_of(graph) == {"鼻咽 黏膜 增厚": 2}

    page = open_page(console, "viewer")
    page.goto("/console/network")
    explore(page)
    with page.expect_download() as download:
        page.get_by_text("Download page").click()
    download.value.save_as(tmp_path / "network.html")
    assert ("viewer", "export", "network") in console.audited()

    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto((tmp_path / "network.html").as_uri())
    explore(page)
    assert asked == [page.url]


def test_the_threshold_follows_the_number_of_reports(console, open_page, tmp_path):
    page = open_page(console, None)
    for reports, paths in ((10, 10), (600, 60)):
        file = tmp_path / f"{reports}.html"
        tally = Tally(said(*(f"鼻咽|||{size}mm" for size in range(each + 1))) for each in range(reports))
        file.write_bytes(files.page(tally))
        page.goto(file.as_uri())
        expect(page.locator("#summary")).to_have_text(f"{paths} of {reports} paths in {reports} reports.")
