"""A browser's side of the app's protocol, without the browser."""

import json
import time
from base64 import b64decode, b64encode
from io import BytesIO
from itertools import count

import pandas as pd
import pydantic
import pydantic_core

from forager_abm.ui.messages import Reply
from forager_abm.ui.visit import Visit

REPLY = pydantic.TypeAdapter(Reply)


class Client:
    def __init__(self, link="seed=0", visit=None, **details):
        self.visit, self.parts, self.ids, self.known = visit or Visit(), {}, count(), {}
        self.ask("open", link=link, **details)

    def ask(self, what, **details):
        reply = self.visit.answer({"do": what, "id": str(next(self.ids)), **self.known, **details})
        REPLY.validate_python(reply)
        self.reply = json.loads(pydantic_core.to_json(reply, inf_nan_mode="null"))
        self.parts |= self.reply["parts"]
        self.frame = (self.reply["frames"] or [self.__dict__.get("frame")])[-1]
        self.known = {"run": self.parts["heading"]["run"], "after": self.reply["to"]}
        assert "has a fault" not in self.notice
        return self

    def until_stopped(self, what):
        while not self.ask(what).reply.get("stop"):
            pass
        return self

    def settle(self):
        while "again" in self.ask("look").reply:
            time.sleep(self.reply["again"] / 10)
        return self

    def replayed(self):
        while self.visit.page.session.is_replaying:
            self.ask("look")
        return self

    def use(self, name, value=""):
        assert name in self.controls
        return self.ask("use", name=name, value=value)

    def upload(self, name, content):
        return self.use(name, b64encode(content).decode())

    def download(self, name):
        return b64decode(self.use(name).reply["download"]["base64"])

    def draw(self, *cells):
        return self.ask("point", points=[(x + 0.5, y + 0.5) for x, y in cells], lifted=True)

    def history(self):
        return pd.read_csv(BytesIO(self.download("CSV")))

    def legend(self, chart=0):
        return {one["name"]: one for one in self.parts["charts"][chart]["series"] if one["name"]}

    @property
    def controls(self):
        parts = self.parts
        rows = [*parts["panel"], *parts["settings"].values()]
        rows += [parts[name] for name in ("menus", "tabs", "actions", "worlds")]
        return {one["label"]: one for row in rows for one in row}

    @property
    def text(self):
        return "\n".join(one["label"] for row in self.parts["panel"] for one in row)

    @property
    def monitors(self):
        return self.frame["monitors"]

    @property
    def notice(self):
        return self.reply.get("notice", "")

    @property
    def link(self):
        return self.parts["heading"]["link"]
