"""Reads the steps that a page of the manual asks its reader to take. docs/ci.md gives the conventions."""

import re
import shlex
import textwrap
from dataclasses import dataclass

BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"`([\w./-]+\.\w+)`:\s*\Z")
ONLY_SHOWN = ("text", "mlir", "yaml", "json", "toml", "ini", "xml")


@dataclass(frozen=True)
class SavedFile:
    name: str
    text: str


@dataclass(frozen=True)
class Python:
    line: int
    code: str


@dataclass(frozen=True)
class Command:
    line: int
    text: str
    comment: str
    output: tuple[str, ...] = ()

    @property
    def is_slow(self):
        return bool(re.search(r"\bslow\b", self.comment))

    @property
    def status(self):
        said = re.search(r"\bexits with (\d+)", self.comment)
        return int(said[1]) if said else 0


def is_complete(command):
    """False if a quotation, a backslash or a pipe carries it on to the next line."""
    try:
        shlex.split(command, comments=True)
    except ValueError:
        return False
    return not command.rstrip().endswith(("\\", "|"))


def commands(block, first_line, prompt):
    """With a `prompt`, the lines that lack it are the output of the command above them."""
    lines = list(enumerate(block.splitlines(), first_line))
    while lines:
        number, text = lines.pop(0)
        assert text.startswith(prompt), f"line {number} must start with {prompt!r}"
        text = text.removeprefix(prompt)
        while not is_complete(text):
            text += "\n" + lines.pop(0)[1]
        output = []
        while prompt and lines and not lines[0][1].startswith(prompt):
            output.append(lines.pop(0)[1])
        text, *comment = re.split(r"(?:^|\s+)# ", text, maxsplit=1)
        if text.strip():
            yield Command(number, text, "".join(comment), tuple(output))


def steps(page):
    for block in BLOCK.finditer(page):
        language, body = block[2], textwrap.dedent(block[3])
        line = page.count("\n", 0, block.start(3)) + 1
        if language in ("sh", "console"):
            yield from commands(body, line, "$ " if language == "console" else "")
        elif named := FILE_NAME.search(page[: block.start()]):
            yield SavedFile(named[1], body)
        elif language == "python":
            yield Python(line, body)
        else:
            assert language in ONLY_SHOWN, (
                f"the block at line {line} needs a known language, not {language!r}"
            )
