"""One browser of each size, for all the tests of the page."""

from contextlib import ExitStack
from functools import cache

import pytest

from tests.daemon.browser import Page, open_browser


@pytest.fixture(scope="session")
def page_of_size(tmp_path_factory):
    with ExitStack() as browsers:

        @cache
        def start(size):
            is_phone, downloads = size == "phone", tmp_path_factory.mktemp("downloads")
            browser = open_browser((390, 750) if is_phone else (1280, 900), is_phone, downloads)
            return Page(browsers.enter_context(browser), is_phone, downloads)

        yield start


@pytest.fixture(params=["desk", "phone"])
def page(request, page_of_size):
    yield (page := page_of_size(request.param))
    page.leave()
