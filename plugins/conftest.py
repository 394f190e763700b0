"""The plugins' tests keep their kernels out of the user's cache."""

import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def _cache_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if "FORMULACL_CACHE_DIR" not in os.environ:
            patch.setenv("FORMULACL_CACHE_DIR", str(tmp_path_factory.mktemp("plugin-kernels")))
        yield
