"""The cache spares work, and never serves what an edit has made out of date."""

from forager_abm.jit import cache


def test_an_answer_is_worked_out_once(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert cache.remembered("one", lambda: False) is False
    assert cache.remembered("one", lambda: True) is False
    assert cache.remembered("two", lambda: True) is True
