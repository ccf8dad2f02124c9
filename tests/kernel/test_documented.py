"""The manual's table lists the kernel's rules, and nothing else."""

import re
from pathlib import Path

from tosa_verify import kernel


def test_the_table_has_each_rule_under_its_file():
    written = {
        (path.name, name)
        for path in Path(kernel.__file__).parent.glob("*.py")
        for name in re.findall(r"^@rule\ndef (\w+)", path.read_text(), re.MULTILINE)
    }
    page = (Path(__file__).parents[2] / "docs/proofs.md").read_text()
    listed, file = set(), None
    for row in page.partition("## The rules of the kernel")[2].partition("\n## ")[0].splitlines():
        if row.startswith("| "):
            _, first, names, *_ = row.split("|")
            file = first.strip(" `") or file
            listed |= {(file, name) for name in re.findall(r"`(\w+)`", names)}
    assert listed == written
