import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

import noiseless as nl


@pytest.fixture(scope="session")
def named():
    """A model whose names mean something to HTML, JavaScript, Jinja and Matplotlib."""
    x = nl.Box([(0, 1)] * 3).sobol(24)
    y = np.column_stack([np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2], x @ [1, 2, 3]])
    y[6, 1] += 0.5
    return nl.fit(
        x,
        y,
        kernel=nl.kernels.Gaussian(2.0),
        ridge=1e-7,
        inputs=[r"$\cost_$", "</script><b>&amp;", "_{{ 温度 }}'\""],
        outputs=["<i>lift</i>", "$drag^$ <!--"],
        rows=101 + np.arange(24),
    )


@pytest.fixture
def in_browser(tmp_path):
    """Opens a page, runs the body of an async function in it, and gives what that returns."""
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if browser is None:
        pytest.skip("Chromium is not installed")
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *(f"--user-data-dir={tmp_path / 'profile'}", "--virtual-time-budget=20000"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ]

    def run(page, body):
        probe = f"""<script>
            const settled = async () => {{
              while (pending) await new Promise((resolve) => setTimeout(resolve, 1));
            }};
            const texts = (css) => [...document.querySelectorAll(css)].map((e) => e.textContent);
            (async () => {{ {body} }})()
              .then((result) => ({{ result }}), (error) => ({{ error: String(error) }}))
              .then((answer) => (document.body.dataset.answer = JSON.stringify(answer)));
        </script>"""
        copy = tmp_path / "probed.html"
        copy.write_text(page.read_text("utf-8") + probe, "utf-8")
        command = [browser, *flags, "--dump-dom", copy.as_uri()]
        dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
        answer = json.loads(html.unescape(re.search('<body data-answer="([^"]*)"', dom)[1]))
        assert "error" not in answer, answer
        return answer["result"]

    return run
