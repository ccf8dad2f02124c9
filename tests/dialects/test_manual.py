"""Runs docs/dialects.md as a reader would: saves each file, and types each command."""

import re
import shlex
from pathlib import Path

from tosa_verify.cli.app import invoke

PAGE = (Path(__file__).parents[2] / "docs/dialects.md").read_text()
FILES = dict(re.findall(r"`([\w.-]+)`:\n\n```\w+\n(.*?)```", PAGE, re.DOTALL))
SESSIONS = re.findall(r"```console\n\$ tosa-verify (.*?)\n(.*?)```", PAGE, re.DOTALL)


def without_figures(text):
    return re.sub(r"-?[0-9][0-9.e+]*( m?s\b)?", "N", " ".join(text.split()))


def test_each_command_prints_what_the_page_shows(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)
    statuses = []
    for command, shown in SESSIONS:
        statuses.append(invoke([*shlex.split(command), "--jobs", "1"]))
        printed = without_figures(capfd.readouterr().out)
        assert shown
        for line in shown.splitlines():  # the page leaves lines out
            assert line.strip() == "..." or without_figures(line) in printed
    assert statuses == [0, 1, 0]
