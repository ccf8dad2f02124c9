import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

import tosa_verify as tv
from tests.explore.outputs import with_images_inline
from tosa_verify import explore, mlir, tosa

DATA = Path(__file__).parents[1] / "data"
HOSTILE = "<script>alert(\"$x$\" & '')</script>"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(with_images_inline(text))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def written(report, folder, **options):
    explore.write_html(report, folder / "report.html", **options)
    return Page((folder / "report.html").read_text("utf-8"))


@tv.rule(HOSTILE, cases={"note": [HOSTILE]})
def hostile(r, note):
    """<script>a docstring</script>"""
    (n,) = r.sizes("n")
    r.assume(n < 9)
    x = r.tensor(HOSTILE, [r.formula(HOSTILE, tv.maximum(n, 2))], "f32")
    return x, tosa.reverse(x, axis=0)


def test_a_rules_names_stay_text(tmp_path):
    report = tv.prove(hostile)
    things = [hostile, report, report[0], report[0].counterexample, explore.stages(hostile)]
    things += [explore.smallest(hostile), report[0].counterexample.reproducer.target]
    for page in (
        *(Page(thing._repr_html_()) for thing in things),
        written(report, tmp_path, rules=[hostile]),
    ):
        assert "script" not in page.tags and HOSTILE in page.text


def test_a_functions_name_stays_text(tmp_path):
    for name, op in (("before", "tosa.identity"), ("after", "tosa.abs")):
        (tmp_path / f"{name}.mlir").write_text(
            f"""func.func @"<script>"(%x: tensor<2xf32>) -> tensor<2xf32> {{
              %0 = "{op}"(%x) : (tensor<2xf32>) -> tensor<2xf32>
              return %0 : tensor<2xf32>
            }}"""
        )
    report = tv.check(tmp_path / "before.mlir", tmp_path / "after.mlir")
    for page in (Page(report._repr_html_()), written(report, tmp_path)):
        assert "script" not in page.tags and "<script>" in page.text and "difference" in page.text


def test_the_page_stands_alone_and_draws_each_kind_of_fault(tmp_path):
    rules = [*tv.load_rules("history/unit-stride", "history/strided"), hostile]
    report = tv.prove(*rules)
    assert {result.counterexample.kind for result in report} >= {"illegal", "value"}
    page = written(report, tmp_path, rules=rules)
    assert {"math", "mfrac", "svg", "table"} <= page.tags
    assert not page.tags & {"script", "link", "img"} and not page.attributes & {"src", "href"}
    assert "is illegal" in page.text and "difference" in page.text and "\\(" not in page.text


def test_a_fault_of_shape_shows_both_shapes():
    @tv.rule("longer")
    def longer(r):
        x = r.tensor("x", [2, 3], "i8")
        return x, tosa.pad(x, [0, 1, 0, 0])

    text = Page(tv.prove(longer)._repr_html_()).text
    assert "expected2x3" in text and "actual3x3" in text
    assert "return x, tosa.pad(x, [0, 1, 0, 0])" in text


def test_results_without_a_counterexample(tmp_path):
    results = [
        tv.Result("f\x00\udc80", "unknown", reason="why <b>"),
        tv.Result("g", "proved", expected="refuted"),
    ]
    page = written(tv.Report(results, interrupted=True), tmp_path)
    assert all(text in page.text for text in ("why <b>", "but expected to be refuted", "interrupted"))
    assert "no results" in written(tv.Report([]), tmp_path).text


def test_a_proof_of_a_known_fault_is_red(tmp_path):
    report = tv.Report([tv.Result("g", "proved", expected="refuted")])
    explore.write_html(report, tmp_path / "report.html")
    for html in ((tmp_path / "report.html").read_text(), report._repr_html_()):
        assert 'bad">proved' in html and 'badge good"' not in html


def test_a_long_report_has_an_index_of_its_groups(tmp_path):
    results = [tv.Result(f"{family}/{n}", "proved") for family in ("shape", "lower") for n in range(5)]
    explore.write_html(tv.Report([*results, tv.Result("shape/bad", "refuted")]), tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text()
    links = re.findall(r'<a href="#(group-\d)">([^<]*)', html)
    assert [title for _, title in links] == ["Not as expected", "lower/", "shape/"]
    assert links == re.findall(r'<h2 id="(group-\d)">(.*?) <a', html)
    assert html.index("shape/bad") < html.index("lower/0") < html.index("shape/0")


def test_a_page_makes_its_folder_and_overwrites_no_source(tmp_path):
    assert "no results" in written(tv.Report([]), tmp_path / "new").text
    (tmp_path / "rule.py").write_text("kept")
    for path, message in ((tmp_path, "it is a folder"), (tmp_path / "rule.py", "not overwritten")):
        with pytest.raises(tv.InputError, match=message):
            explore.write_html(tv.Report([]), path)
    assert (tmp_path / "rule.py").read_text() == "kept"
    with pytest.raises(tv.InputError, match="expected a report"):
        explore.write_html(tv.Result("f", "proved"), tmp_path / "report.html")


def test_a_rule_shows_its_formulas_and_symbolic_shapes():
    text = Page(tv.load_rules("transpose_conv2d/strided")[0]._repr_html_()).text
    assert r"\max\left(0, - \mathrm{out\_pad\_top}\right)" in text
    assert r"\mathrm{KH} + \mathrm{weight\_pad\_bottom}" in text


def test_a_tensor_shows_the_ops_that_make_it():
    shown = []

    @tv.rule("shown")
    def made(r):
        x = r.tensor("x", r.sizes("n"), "f32")
        shown.append(tosa.pad(x, [1, 2])._repr_html_())
        return x, x

    made.formulas()
    assert "tosa.pad" in shown[0] and r"\mathrm{n} + 3" in shown[0]


def test_a_long_graph_is_cut_short():
    (graph,) = mlir.read(DATA / "models/unet_int8.mlir")[0].functions.values()
    root = ElementTree.fromstring(graph._repr_html_())
    assert len(list(root.iter("tr"))) < 70 and "more ops are not listed" in "".join(root.itertext())


@pytest.mark.parametrize(("verdict", "line"), [("proved", "ok 1 proved"), ("refuted", "FAILED 1 refuted")])
def test_the_page_says_ok_or_failed(tmp_path, verdict, line):
    assert line in written(tv.Report([tv.Result("f", verdict)]), tmp_path).text


def test_the_page_has_what_the_terminal_has(tmp_path):
    found = tv.Counterexample(
        {},
        "value",
        "result 0 is 1",
        op="tosa.abs",
        location=tv.Location("before.mlir", 3, loc="layer1"),
        replacement_op="math.absf",
        replacement_location=tv.Location("after.mlir", 7, text=HOSTILE),
        inputs=("input 0 at [1] is -inf",),
    )
    results = [
        tv.Result("f", "refuted", counterexample=found),
        tv.Result("g", "proved", unchanged=True, notes=("a <remark>",)),
        tv.Result("h", "proved", returns_nothing=True),
    ]
    page = written(tv.Report(results), tmp_path)
    wanted = ["tosa.abs at before.mlir:3 loc(layer1)", f"math.absf at after.mlir:7{HOSTILE}", "[1] is -inf"]
    wanted += ["g unchanged", "a <remark>", "h returns nothing"]
    assert [text for text in wanted if text not in page.text] == [] and "script" not in page.tags
