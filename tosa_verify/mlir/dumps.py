"""What `--mlir-print-ir-after-all` and its kin print: listings of the program, among the compiler's other output."""

from __future__ import annotations

import re
from typing import NamedTuple

from tosa_verify.mlir.scanner import STRING

# Such as `// -----// IR Dump After CSE (cse) ('func.func' operation: @main) //----- //`.
HEADER = re.compile(
    r"^// -----// IR Dump (?P<when>Before|After) (?P<title>.*?)"
    r"(?P<scope> \('[^'\n]*' operation(?:: @.*)?\))? //----- //[ \t]*$",
    re.MULTILINE,
)
# Aliases, then one op. All of its lines are indented but its first, its last and the labels of its blocks.
_OP_START = re.compile(r"(?:\s*+[#!].*+)*+\s*+(?P<first_line>.*+)")
_OP_END = re.compile(r"^\}.*+(?<!\{)$", re.MULTILINE)
_LOCATIONS = re.compile(r"(?:\n#.*+)*+")
_RESOURCES = re.compile(r"\s*+\{-#")
_BLOB = rf'(?<![\w$.])([\w$.]++|{STRING})\s*+:\s*+"0x[^"\n]*+"'
_RESOURCE_USE = rf"dense_resource<([\w$.]++|{STRING})>"


class Listing(NamedTuple):
    """One op, as it was just before or after the pass `name` ran on it."""

    name: str
    is_after: bool
    has_failed: bool
    at_module_scope: bool  # the outermost module is printed, whichever op the pass ran on
    is_module: bool
    text: str
    first_line: int


def _pass_name(title: str) -> str:
    """Its name in a pipeline, from `Canonicalizer (canonicalize)` or `Canonicalizer: canonicalize{options}`."""
    found = re.search(r" \(([\w-]+)\)$|: ([\w-]+)", title)
    return (found[1] or found[2]) if found else title.removesuffix(" ()")


def _listing_end(text: str, start: int, limit: int) -> int:
    """Warnings and the compiler's result may follow a listing. One that is cut short runs on to `limit`."""
    head = _OP_START.match(text, start, limit)
    assert head
    last = _OP_END.search(text, head.end(), limit) if head["first_line"].endswith("{") else head
    locations = last and _LOCATIONS.match(text, last.end(), limit)
    if not locations:
        return limit
    if not _RESOURCES.match(text, locations.end(), limit):
        return locations.end()
    closing = text.find("\n#-}", locations.end(), limit)
    return limit if closing < 0 else closing + len("\n#-}")


def listings(text: str) -> list[Listing]:
    """In the order in which they were printed. Threads may take turns, but each prints a whole listing."""
    headers = list(HEADER.finditer(text))
    found, line, counted = [], 1, 0
    for header, limit in zip(headers, [*(each.start() for each in headers[1:]), len(text)], strict=False):
        line, counted = line + text.count("\n", counted, header.end()), header.end()
        body = text[header.end() : _listing_end(text, header.end(), limit)]
        title, failures = re.subn(r" Failed\b", "", header["title"], count=1)
        head = _OP_START.match(body)
        is_module = bool(head and re.match(r'module\b|"?builtin\.module\b', head["first_line"]))
        is_after, at_module_scope = header["when"] == "After", bool(header["scope"])
        found.append(
            Listing(_pass_name(title), is_after, failures > 0, at_module_scope, is_module, body, line)
        )
    return found


def blobs(text: str) -> dict[str, str]:
    """The entries of the resources at the end of a module, by their names."""
    start = text.find("{-#")
    return {} if start < 0 else {entry[1]: entry[0] for entry in re.compile(_BLOB).finditer(text, start)}


def with_blobs(text: str, known: dict[str, str]) -> str:
    """A function is printed without the resources that it uses. This adds those among the `known`."""
    used = [known[name] for name in dict.fromkeys(re.findall(_RESOURCE_USE, text)) if name in known]
    return text + "\n{-# dialect_resources: { builtin: { " + ", ".join(used) + " } } #-}" if used else text
