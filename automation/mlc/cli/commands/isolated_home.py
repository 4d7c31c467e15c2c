"""`--mlc_isolate`: a throwaway home for one command."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from mlc.catalog.repos import load_repos, register
from mlc.cli.parse.call import Call
from mlc.home import Home
from mlc_cache.drafts import scratch_folder


@contextmanager
def home_for(call: Call) -> Iterator[None]:
    """Under `--mlc_isolate`, switch to an empty home that knows the user's repos."""
    if not call.switch("mlc_isolate"):
        yield
        return
    with scratch_folder() as folder:
        for repo in load_repos(call.home)[:-1]:
            register(Home(folder), repo.path)
        os.environ["MLC_REPOS"] = folder
        try:
            yield
        finally:
            os.environ["MLC_REPOS"] = call.home.root
