"""HTML reports rendered in a browser, and results as data frames and plots."""

import html
import json
import re
import subprocess

import pytest
from matplotlib.figure import Figure

from bitbayes import flows
from bitbayes.support.plots import save_plot

STATES = ["<script>payload=1</script>", "<img src=x onerror=payload=1>", "$\\frac{$ & 歩く"]
MARKUP_SETTINGS = {"model.states": STATES, "workload.count": 30}
# Appended to a copy of the page: clicks the first heading of the longest table twice, and reports.
INSPECTION_SCRIPT = """<script>addEventListener("load", () => {
  const all = selector => [...document.querySelectorAll(selector)];
  const table = all("table").sort((a, b) => b.rows.length - a.rows.length)[0];
  table.querySelector("th").click();
  table.querySelector("th").click();
  document.title = JSON.stringify({
    injected: "payload" in window || all("img").length > 0,
    external_urls: all("*").flatMap(e => [...e.attributes]).filter(a => /(src|href)$/.test(a.name))
      .map(a => a.value).filter(url => !/^(#|data:)/.test(url)),
    fetched: performance.getEntriesByType("resource").map(entry => entry.name),
    widths: all("svg").map(svg => svg.getBoundingClientRect().width),
    headings: all("h2").map(h => h.textContent),
    svg_texts: all("svg text").map(text => text.textContent),
    cells: all("td").map(cell => cell.textContent),
    first: table.tBodies[0].rows[0].cells[0].textContent,
  });
})</script>"""


def inspect_page(page):
    copy = page.with_name("inspected.html")
    copy.write_text(page.read_text(encoding="utf-8") + INSPECTION_SCRIPT, encoding="utf-8")
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
    command = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={page.parent}/profile"]
    dom = subprocess.check_output(
        [*command, *offline, "--dump-dom", copy.as_uri()], stderr=subprocess.DEVNULL, timeout=120
    )
    page_state = json.loads(html.unescape(re.search("<title>(.*?)</title>", dom.decode())[1]))
    assert (page_state["injected"], page_state["external_urls"], page_state["fetched"]) == (
        False,
        [],
        [],
    )
    assert min(page_state["widths"]) > 300
    return page_state


@pytest.mark.needs("chromium")
def test_run_report_renders_charts_and_escapes_labels(tmp_path):
    result = flows.run("table", MARKUP_SETTINGS, report=tmp_path / "run.html")
    page_state = inspect_page(tmp_path / "run.html")
    assert "Timeline of transactions" in page_state["headings"]
    assert {*STATES, "exact", "machine", "clock", *result.modules} <= set(page_state["svg_texts"])
    assert {*STATES, f"{result.modules['sink'].toggles:,}"} <= set(page_state["cells"])
    assert page_state["first"] == "29"


@pytest.mark.needs("chromium")
def test_sweep_report_shows_pareto_front_and_failures(tmp_path):
    vary = {"machine.rng": ["lfsr", STATES[0]], "machine.threshold": [15, 63, 255]}
    flows.sweep("table", ["machine.preset=thesis"], vary=vary, seeds=2, jobs=1, output=tmp_path)
    page_state = inspect_page(tmp_path / "report.html")
    assert {"Pareto front", "Failures"} <= set(page_state["headings"])
    assert {"Pareto front", "energy per inference", STATES[0]} <= set(page_state["svg_texts"])
    assert page_state["first"] == "5"


def test_report_is_written_when_all_inferences_stall(tmp_path):
    settings = ["machine.preset=thesis", "machine.timeout=1", "workload.count=1"]
    assert flows.run("boat", settings, report=tmp_path / "run.html").stalled == 1
    assert "case 0: timeout" in (tmp_path / "run.html").read_text(encoding="utf-8")


def test_run_result_converts_to_frame_and_plot(tmp_path):
    result = flows.run("table")
    frame = result.to_frame()
    assert frame.winner.tolist() == result.predictions
    assert frame.energy_pj.sum() == pytest.approx(result.energy_pj)
    heights = [bar.get_height() for bar in result.plot(Figure().add_subplot(), case=2).patches]
    assert heights == [*result.inferences[2].exact, *result.inferences[2].posterior]
    for name, start in (("a.pdf", b"%PDF"), ("a.svg", b"<?xml")):
        save_plot(result.plot, tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)
