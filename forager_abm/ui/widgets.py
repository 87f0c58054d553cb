"""The controls of the page, each with what it does. A browser can use only those on offer."""

from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

from forager_abm.ui.messages import Download, Reply, Value, WidgetSpec

type Feedback = str | Download | None  # a notice, a file, or nothing to say


class Widget(NamedTuple):
    control: WidgetSpec
    use: Callable[[Any], Feedback] | None = None


def text(words: str, style: Literal["", "strong", "soft", "small"] = "") -> Widget:
    return Widget({"kind": "text", "label": words, "style": style})


def button(label: str, press: Callable[[], Feedback], **look: Any) -> Widget:
    """`look` holds the optional parts of a `WidgetSpec`, such as `disabled` or `key`."""
    return _widget("button", label, lambda _: press(), **look)


def toggle(label: str, on: bool, switch: Callable[[bool], Feedback], **look: Any) -> Widget:
    return _widget("toggle", label, lambda value: switch(value is True), value=on, **look)


def option(label: str, chosen: bool, choose: Callable[[], Feedback], **look: Any) -> Widget:
    return _widget("option", label, lambda _: choose(), value=chosen, **look)


def menu(
    label: str, value: str, options: Iterable[str], choose: Callable[[str], Feedback], **look: Any
) -> Widget:
    listed = list(dict.fromkeys([*options, value]))

    def use(chosen: Value) -> Feedback:
        if chosen not in listed:
            raise ValueError(f"{label} must be one of {', '.join(listed)}")
        return None if chosen == value else choose(str(chosen))

    return _widget("menu", label, use, value=value, options=listed, **look)


def number(label: str, value: Value, enter: Callable[[Value], Feedback], **look: Any) -> Widget:
    """A box to type in. With `range`, a slider too."""
    return _widget("slider" if "range" in look else "number", label, enter, value=value, **look)


def upload(label: str, limit: int, receive: Callable[[bytes], Feedback]) -> Widget:
    def use(encoded: Value) -> Feedback:
        content = b64decode(str(encoded))
        if len(content) > limit:
            raise ValueError(f"that file is past the page's limit of {limit:,} bytes")
        return receive(content)

    return _widget("upload", label, use, limit=limit)


def download(name: str, content: bytes) -> Download:
    return {"name": name, "base64": b64encode(content).decode()}


def _widget(kind: str, label: str, use: Callable[[Any], Feedback], **parts: Any) -> Widget:
    control: Any = {"kind": kind, "label": label, **parts}
    return Widget(control, use)


def controls(widgets: Iterable[Widget]) -> list[WidgetSpec]:
    return [widget.control for widget in widgets]


def use_widget(offered: Iterable[Widget], label: str, value: Value | None) -> Feedback:
    """A widget that has just gone or been disabled, as on a double click, does nothing."""
    for control, use in offered:
        if use and control["label"] == label and not control.get("disabled"):
            return use(value)
    return None


def report(outcome: Feedback, reply: Reply) -> None:
    if isinstance(outcome, str):
        reply["notice"] = outcome
    elif outcome:
        reply["download"] = outcome
