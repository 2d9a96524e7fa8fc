"""What the tests of pages share: one browser, and a folder for each test."""

import shutil
import tempfile
import unittest
from pathlib import Path

from browser import PROGRAM, Browser


@unittest.skipUnless(shutil.which(PROGRAM), f"{PROGRAM} is missing; run ./dev packages test")
class PageCase(unittest.TestCase):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = Browser(1000, 640)
        cls.addClassCleanup(cls.browser.close)

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.page = self.folder / "page.html"
        self.browser.requests.clear()
        self.browser.errors.clear()

    def tearDown(self) -> None:
        self.assertEqual(self.browser.errors, [])
        own = (self.page.as_uri(), "data:")
        self.assertEqual([url for url in self.browser.requests if not url.startswith(own)], [])

    def show(self, html: bytes, view: str = "") -> None:
        self.page.write_bytes(html)
        self.browser.open(self.page, view)

    def view(self) -> str:
        return str(self.browser.evaluate("location.hash.slice(1)"))

    def tip_at(self, x: float, y: float) -> list[str]:
        self.browser.hover(x, y)
        return self.browser.texts("#tip:not([hidden]) div")
