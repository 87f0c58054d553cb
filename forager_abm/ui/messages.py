"""Everything that the page and the server say to each other.

The scripts are checked against these same types: `python -m forager_abm.ui.typescript` writes
them to `web/messages.d.ts`.
"""

from typing import Literal, NotRequired, TypedDict

type Value = bool | float | str
type Point = tuple[float, float]


class Request(TypedDict):
    do: Literal["open", "look", "advance", "episode", "finish", "reset", "use", "point"]
    id: NotRequired[str]  # a request that is sent again keeps it, and is carried out only once
    visit: NotRequired[str]  # a secret that the tab has drawn
    run: NotRequired[str]
    after: NotRequired[str]  # the last request whose reply the browser has
    link: NotRequired[str]  # open: the query of the address
    position: NotRequired[int]  # open: how far to replay a run that the server no longer has
    cycles: NotRequired[int]  # advance
    name: NotRequired[str]  # use: a widget's label
    value: NotRequired[Value]  # use: its new value, or a file in base64
    points: NotRequired[list[Point]]  # point: where the pointer is, or its stroke so far
    lifted: NotRequired[bool]  # point: the stroke is complete


class Mark(TypedDict):
    """One thing to draw, in the picture's own units, with y downward."""

    kind: Literal["cells", "circle", "rectangle", "line", "text"]
    points: list[Point]  # a middle; a rectangle's or the cells' two corners; a line's points
    colour: NotRequired[str]  # what it is filled with
    outline: NotRequired[str]
    width: NotRequired[float]  # of the outline
    size: NotRequired[float]  # a circle's radius, or a text's height
    text: NotRequired[str]
    colours: NotRequired[list[list[str]]]  # of the cells, by row
    dashed: NotRequired[bool]
    arrow: NotRequired[bool]
    motion: NotRequired[Literal["glide", "scroll"]]  # how it gets here from the frame before


class Frame(TypedDict):
    marks: list[Mark]
    monitors: dict[str, str]
    scrolled: NotRequired[float]  # how far the marks that scroll have moved to the left


class GroundLayers(TypedDict):
    """What lies under and over the frames."""

    size: Point
    under: list[Mark]
    over: list[Mark]


class Key(TypedDict):
    """An entry in the legend under the picture. With several colours it is a scale."""

    name: str
    colours: list[str]
    glyph: NotRequired[str]
    ends: NotRequired[tuple[str, str]]


class WidgetSpec(TypedDict):
    kind: Literal["text", "button", "toggle", "option", "menu", "slider", "number", "upload"]
    label: str
    value: NotRequired[Value]
    style: NotRequired[str]
    hint: NotRequired[str]
    disabled: NotRequired[bool]
    options: NotRequired[list[str]]  # of a menu
    range: NotRequired[tuple[float, float, float]]  # of a slider: least, most, step
    eager: NotRequired[bool]  # a slider acts while it is being dragged
    key: NotRequired[str]  # presses a button from the keyboard
    limit: NotRequired[int]  # an upload's bytes


class Series(TypedDict):
    kind: Literal["line", "thin", "dashed", "band", "bars"]
    name: str  # in the legend, unless it is empty
    colour: str
    x: list[float]
    y: list[float]
    low: NotRequired[list[float]]  # of a band, or of the bars' whiskers
    high: NotRequired[list[float]]


class Chart(TypedDict):
    title: str
    series: list[Series]
    note: NotRequired[str]
    x_name: NotRequired[str]
    x_end: NotRequired[float]
    y_range: NotRequired[tuple[float | None, float | None]]
    categories: NotRequired[list[str]]  # the bars' names. The last bar is the agent's
    height: NotRequired[float]  # beside the other charts' 1


class Heading(TypedDict):
    run: str
    link: str
    sharing: str  # what a link to this run does
    host: str  # how others reach this server, if they can
    title: str
    about: list[str]
    speeds: list[float]  # steps a second
    speed: float


class Status(TypedDict):
    position: int  # steps so far
    testing: bool  # training is over
    caption: str  # whose numbers the monitors show
    pointer: Literal["", "hover", "draw"]


class Draft(TypedDict):
    """A file for the site's Code tab."""

    title: str
    role: Literal["brain", "world"]
    file: str
    name: str  # of the class to run
    text: str


class Parts(TypedDict, total=False):
    """The page. A reply holds the parts that have changed."""

    heading: Heading
    status: Status
    worlds: list[WidgetSpec]
    actions: list[WidgetSpec]
    menus: list[WidgetSpec]
    settings: dict[str, list[WidgetSpec]]
    tabs: list[WidgetSpec]
    panel: list[list[WidgetSpec]]
    ground: GroundLayers
    legend: list[Key]
    charts: list[Chart]
    console: list[str] | None
    code: list[Draft] | None  # what the Code tab can edit, while it is open


class Download(TypedDict):
    name: str
    base64: str


class Fault(TypedDict):
    file: str
    line: int


class Reply(TypedDict):
    to: str
    frames: list[Frame]
    parts: Parts
    stop: NotRequired[bool]  # playing should pause
    play: NotRequired[bool]  # playing should begin
    again: NotRequired[float]  # work is under way: look again in so many seconds
    notice: NotRequired[str]
    fault: NotRequired[Fault]  # where in a user's code the notice arose
    download: NotRequired[Download]


class Waiting(TypedDict):
    """In place of a reply that is not ready: ask again."""

    waiting: str


class Forgotten(TypedDict):
    """In place of a reply, from a server that does not know this run: open it again."""

    forgotten: bool
