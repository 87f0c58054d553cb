import pytest

from forager_abm.jit import calling


@pytest.fixture
def as_python(monkeypatch):
    """For tests of small data, to which the compiler would add seconds."""
    monkeypatch.setattr(calling, "JIT_IS_OFF", True)
