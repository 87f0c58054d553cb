"""Follows the files that were named when the server started, so that a saved edit takes effect."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(eq=False)
class NamedClass:
    """A `file.py:ClassName`, with each class that it has stood for."""

    entry: str
    load: Callable[[str], type]
    latest: type  # that could be loaded
    fault: str = ""  # why the file, as it is now, cannot be
    versions: int = 0

    @classmethod
    def follow(cls, entry: str, load: Callable[[str], type], first: type) -> None:
        cls(entry, load, first)._take(first)

    @property
    def label(self) -> str:
        return Path(self.entry).name

    def read_again(self) -> None:
        """The file is run only if it, a file beside it or its data has changed, or is at fault."""
        try:
            self._take(self.load(self.entry))
        except (ValueError, OSError) as error:
            self.fault = str(error)

    def _take(self, cls: type) -> None:
        if _origins.get(cls, (None,))[0] is not self:
            self.versions += 1
            _origins[cls] = self, self.versions
        self.latest, self.fault = cls, ""


_origins: dict[type, tuple[NamedClass, int]] = {}


def origin_of(cls: type) -> NamedClass | None:
    return _origins[cls][0] if cls in _origins else None


def version_of(cls: type) -> int:
    """From 1, in the order in which the server has seen them. Ours have 0."""
    return _origins[cls][1] if cls in _origins else 0


def outdated(*classes: type) -> list[NamedClass]:
    """The origins of those whose files no longer hold them."""
    origins = {cls: origin for cls in classes if (origin := origin_of(cls))}
    return [one for cls, one in origins.items() if one.fault or one.latest is not cls]
