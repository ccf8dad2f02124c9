"""What a user sees in JupyterLab and on the HTML page, in a real browser."""

import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import suppress

import pytest

import tosa_verify as tv
from tosa_verify import explore

if not os.environ.get("CI"):
    pytest.importorskip("jupyterlab", reason="the notebook extra is not installed")
    pytest.importorskip("selenium", reason="the test extra is not installed")

import nbclient
import nbformat
from nbformat.sign import NotebookNotary
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

# These keep Chromium from calling home.
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,2400"""
CELLS = [
    """import tosa_verify as tv
from tosa_verify import explore, tosa

@tv.rule("mine")
def mine(r):
    x = r.tensor("x", r.sizes("N"), "i8")
    return x, tosa.reverse(x, axis=0)

explore.stages(mine, {"N": 7})""",
    "tv.prove(mine)",
    "explore.explorer(mine, {'N': 1})",
]
VISIBLE_IMAGES = """return [...document.querySelectorAll('.jp-OutputArea img')]
    .filter(image => image.naturalWidth > 0 && image.checkVisibility()).length"""
OUTPUT_TEXT = "return [...document.querySelectorAll('.jp-OutputArea')].map(area => area.innerText).join(' ')"
BADGES = """return [...document.querySelectorAll('.jp-OutputArea .badge')].filter(badge => badge.checkVisibility())
    .map(badge => [badge.innerText, getComputedStyle(badge).backgroundColor])"""
GREEN, RED = "rgba(31, 163, 99, 0.33)", "rgba(229, 72, 77, 0.33)"


@pytest.fixture(scope="module")
def browser(tool, tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = tool("chromium")
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in (*FLAGS.split(), *as_root, f"--user-data-dir={tmp_path_factory.mktemp('profile')}"):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(tool("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def lab(tmp_path):
    """A JupyterLab that serves `tmp_path` and keeps all its state there. It gives the address of a notebook."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port, token = unused.getsockname()[1], secrets.token_hex()
    settings = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        f"--port={port}",
        "--ServerApp.port_retries=0",
    ]
    settings += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    settings += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    folders = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    command = [sys.executable, "-m", "jupyterlab", *settings]
    with subprocess.Popen(
        command, cwd=tmp_path, env={**os.environ, **folders, "JUPYTER_TOKEN": token}
    ) as server:
        try:
            while server.poll() is None:
                with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield (
                lambda name: f"http://127.0.0.1:{port}/lab/workspaces/{name}/tree/{name}.ipynb?token={token}"
            )
        finally:
            server.terminate()


def wait_for(browser, script, is_ready):
    WebDriverWait(browser, 120).until(lambda _: is_ready(browser.execute_script(script)))


def test_a_saved_notebook_keeps_its_pictures_and_its_sliders_come_back(browser, lab, tmp_path):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbclient.execute(notebook, cwd=tmp_path, timeout=300, store_widget_state=False)
    nbformat.write(notebook, tmp_path / "pulled.ipynb")
    notebook.cells.append(nbformat.v4.new_markdown_cell("A signature is for one content only."))
    nbformat.write(notebook, tmp_path / "trusted.ipynb")
    (tmp_path / "DATA").mkdir(exist_ok=True)
    NotebookNotary(data_dir=str(tmp_path / "DATA")).sign(nbformat.read(tmp_path / "trusted.ipynb", 4))

    for name in ("pulled", "trusted"):
        browser.get(lab(name))
        wait_for(browser, VISIBLE_IMAGES, lambda count: count == 3)
        has_styles = browser.execute_script("return !!document.querySelector('.jp-OutputArea style')")
        assert has_styles == (name == "trusted")
        if name == "trusted":
            wait_for(browser, "return document.body.textContent", lambda text: "model not found" in text)
        text = browser.execute_script(OUTPUT_TEXT)
        assert "still picture" in text and "widget" not in text and "1234567" not in text
        assert browser.execute_script(BADGES) == [["refuted", RED], ["proved", GREEN]]

    browser.find_element("xpath", "//li[contains(@class, 'lm-MenuBar-item')][.='Run']").click()
    browser.find_element("css selector", ".lm-Menu [data-command='runmenu:run-all']").click()
    handle = WebDriverWait(browser, 120).until(lambda _: browser.find_element("css selector", ".noUi-handle"))
    wait_for(browser, BADGES, lambda badges: badges == [["refuted", RED], ["proved", GREEN]])
    assert "still picture" not in browser.execute_script(OUTPUT_TEXT)
    handle.send_keys(webdriver.Keys.ARROW_RIGHT)
    wait_for(browser, BADGES, lambda badges: badges == [["refuted", RED]] * 2)
    assert "N=2" in browser.execute_script(OUTPUT_TEXT)


def test_no_formula_runs_off_the_page(browser, tmp_path):
    rules = tv.load_rules(
        "transpose_conv2d/strided", "frontend/onnx-slice", "canonicalize/slice-of-pad-minus-one"
    )
    report = tv.Report([tv.Result(rule.name, "proved") for rule in rules])
    explore.write_html(report, tmp_path / "page.html", rules=rules)
    browser.get((tmp_path / "page.html").as_uri())
    overflowing = """document.querySelectorAll('details').forEach(each => each.open = true);
        return [document.documentElement, ...document.querySelectorAll('.scroll, dd')]
            .filter(box => box.scrollWidth > box.clientWidth + 2).map(box => box.innerText.slice(0, 200))"""
    assert browser.execute_script(overflowing) == []
