import os
import shutil

import pytest

from tests.cli.browser import Browser


@pytest.fixture
def unnamed_files(tmp_path):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        pytest.skip("this file system has no O_TMPFILE")


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    program = shutil.which("chromium")
    if program is None:
        pytest.skip("chromium is not installed")
    opened = Browser(program, tmp_path_factory.mktemp("profile"))
    yield opened
    opened.close()


@pytest.fixture
def show(cli, browser, tmp_path):
    """Opens a report. Whatever the test then does, the page may load nothing and raise no error."""
    path = tmp_path / "report.html"

    def open_report(*args, **display):
        cli("report", *args, "-o", path)
        browser.open(path, **display)
        return browser

    yield open_report
    requests = {event["request"]["url"] for event in browser.reported("Network.requestWillBeSent")}
    assert requests - {"data:,"} == {path.as_uri()}
    assert browser.reported("Runtime.exceptionThrown") == []
    assert [event for event in browser.reported("Log.entryAdded") if event["entry"]["level"] == "error"] == []
