"""Headless Chromium, which can reach no host, for the tests of pages."""

import shutil

import pytest
from selenium import webdriver

FLAGS = (
    *("--headless=new", "--no-sandbox", "--disable-dev-shm-usage"),
    *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"),
)
MARKUP = '"><script>document.title="run"</script><img src=x>'


class Browser(webdriver.Chrome):
    def open(self, path):
        """Load a page, which must need no other file and fit a phone's screen."""
        self.set_window_size(500, 900)
        self.get(path.as_uri())
        assert self.execute_script("return performance.getEntriesByType('resource')") == []
        assert self.execute_script("return document.documentElement.scrollWidth <= innerWidth")
        assert self.get_log("browser") == []
        self.set_window_size(1280, 900)

    def shown(self, selector):
        script = (
            "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        )
        return self.execute_script(script, selector)

    def texts(self, selector):
        return self.execute_script(
            "return arguments[0].map(e => e.textContent)", self.shown(selector)
        )


def start():
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    for flag in FLAGS:
        options.add_argument(flag)
    return Browser(options, webdriver.ChromeService(driver))
