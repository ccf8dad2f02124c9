import re
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_manuals_examples_run_and_make_the_readmes_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (DOCS / "notebooks.md").read_text("utf-8"), re.DOTALL)
    exec("\n".join(examples), {})
    picture = "images/decomposition.svg"
    assert (tmp_path / "docs" / picture).read_text("utf-8") == (DOCS / picture).read_text("utf-8")
    assert "history/size-formula" in (tmp_path / "report.html").read_text("utf-8")
