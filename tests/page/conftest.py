import pytest
from playwright.sync_api import expect, sync_playwright

from tests import needs
from tests.page.parts import Shop, Visitor


@pytest.fixture(scope="package")
def browser():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
    chromium = needs.program("chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def shop(tmp_path):
    with Shop(tmp_path) as shop:
        yield shop


@pytest.fixture
def visit(browser):
    """Opens a page. A script's error, a dialog or a request to elsewhere fails the test."""
    pages, faults = [], []

    def visit(url, clock=False, **options):
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 900}, **options})
        pages.append(page)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.on("request", lambda request: request.url.startswith(url) or faults.append(request))
        if clock:
            page.clock.install()
        page.goto(url)
        page.wait_for_selector(".cameras .stage:not(.empty)")
        return Visitor(page)

    yield visit
    for page in pages:
        page.context.close()
    assert not faults
