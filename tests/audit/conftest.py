import sys
import textwrap

import pytest

WRAPPER = """#!{python} -S
import os, re, subprocess, sys, time
if "--version" in sys.argv:
    os.execv({opt!r}, [{opt!r}, "--version"])
files = [word for word in sys.argv[1:] if word.endswith(".mlir")]
text = open(files[0]).read() if files else sys.stdin.read()
done = subprocess.run([{opt!r}, *sys.argv[1:]], input=text, stdout=subprocess.PIPE, text=True)
sources = {{re.search(r"@(\\w+)", chunk)[1]: chunk for chunk in text.split("// -----")}}

def change(source, output):
{body}
    return output

def changed(output):
    name = re.search(r'(?:sym_name = "|func.func @)(\\w+)', output)
    return change(sources[name[1]], output) if name else output

print("// -----".join(map(changed, done.stdout.split("// -----"))), end="")
sys.exit(done.returncode)
"""


@pytest.fixture
def wrapped(tool, tmp_path):
    """Makes a script around mlir-opt-22, whose `body` sees each function's `source` and may change its `output`."""

    def make(body):
        script = tmp_path / "wrapped opt"
        body = textwrap.indent(textwrap.dedent(body), "    ")
        script.write_text(WRAPPER.format(python=sys.executable, opt=tool("mlir-opt-22"), body=body))
        script.chmod(0o755)
        return str(script)

    return make
