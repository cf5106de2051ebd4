import httpx2
import pytest
from playwright.sync_api import sync_playwright

from tests.deploy.programs import program


@pytest.fixture(scope="module")
def browser():
    """For a module at most: while Playwright runs, its event loop is this thread's."""
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, app):
    """A test fails if its pages log an error, open a dialog, or ask any other server for anything."""
    faults = []
    with browser.new_context(base_url=app.url) as context:
        context.set_default_timeout(30_000)
        page = context.new_page()
        page.on(
            "console", lambda message: message.type in ("error", "warning") and faults.append(message.text)
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(app.url) or faults.append(request.url))
        yield page
    assert not faults


@pytest.fixture
def web(app):
    """Asks as a browser does, and is far quicker than one."""
    headers = {"Accept": "text/html", "Origin": app.url}
    with httpx2.Client(
        base_url=app.url, headers=headers, follow_redirects=True, verify=False, timeout=60
    ) as client:
        yield client
