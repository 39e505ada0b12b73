"""Headless browsers, and a report's page as its reader meets it."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.support.ui import Select, WebDriverWait

PHONE, TABLET, DESK = (375, 667), (700, 900), (1280, 900)


def _programs(*names):
    """Selenium is given both by path, so that it never looks for a download."""
    paths = list(map(shutil.which, names))
    if not all(paths):
        pytest.skip(f"needs {' and '.join(names)}")
    return paths


def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location, driver = _programs("chromium", "chromedriver")
    for flag in (
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--disable-dev-shm-usage", "--host-resolver-rules=MAP * ~NOTFOUND"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
    ):
        options.add_argument(flag)
    options.enable_bidi = True
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location, driver = _programs("firefox-esr", "geckodriver")
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    options.enable_bidi = True
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


# For a test that does not depend on the browser's engine.
in_one_browser = pytest.mark.parametrize("reader", [chromium], indirect=True)


class Reader:
    def __init__(self, driver):
        self.driver = driver
        self.run = driver.execute_script

    def open(self, page, size=DESK):
        self.driver.get("about:blank")
        self.driver.get(page.as_uri())
        self.resize(size)
        self.wait()
        return self

    def resize(self, size):
        viewport = dict(zip(("width", "height"), size, strict=True))
        window = self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(context=window, viewport=viewport)

    def wait(self):
        settled = "#explorer[aria-busy='false']"
        WebDriverWait(self.driver, 120, 0.05).until(lambda _: self.all(settled))

    def all(self, css):
        return self.driver.find_elements("css selector", css)

    def one(self, css):
        return self.driver.find_element("css selector", css)

    def texts(self, css):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return [" ".join(text.split()) for text in self.run(script, css)]

    def click(self, css):
        self.run("arguments[0].scrollIntoView({block: 'center'})", self.one(css))
        self.one(css).click()
        self.wait()

    def enter(self, *cells):
        """Types each input, or chooses its level by name."""
        for k, cell in enumerate(cells):
            box = self.one(f"#input-{k}")
            self.run("arguments[0].scrollIntoView({block: 'center'})", box)
            if box.tag_name == "select":
                Select(box).select_by_visible_text(cell)
            else:
                self.run("arguments[0].select()", box)
                box.send_keys(cell, webdriver.Keys.TAB)
        self.wait()

    def inputs(self):
        return self.run(
            """return [...document.querySelectorAll(".control")]
                 .map((_, k) => document.getElementById(`input-${k}`))
                 .map((box) => box.selectedOptions?.[0].text ?? box.value)"""
        )

    def readout(self):
        """The prediction and the ends of its interval, as text."""
        return self.texts("#value, #low, #high")

    def is_flagged(self):
        return self.one("#outside").is_displayed()
