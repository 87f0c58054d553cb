import pytest

from forager_abm.ui import offered


@pytest.fixture
def offer(monkeypatch):
    """Names worlds and brains, as `forager app --world` and `--brain` do."""

    def forget():
        offered.worlds.cache_clear()
        offered.own_brains.cache_clear()

    def name(worlds="", brains=""):
        monkeypatch.setenv("FORAGER_WORLDS", worlds)
        monkeypatch.setenv("FORAGER_BRAINS", brains)
        forget()

    yield name
    forget()
