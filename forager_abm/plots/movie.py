"""A movie of a run: its first, middle and final episodes, played side by side."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from forager_abm.core.picture import Picture, state_cells
from forager_abm.engine.run import Run, guarded
from forager_abm.files import PathLike, atomically, check_suffix, sole_writer
from forager_abm.plots.policy import trail_width
from forager_abm.plots.shapes import draw, draw_lines
from forager_abm.plots.values import Values
from forager_abm.plots.watching import Scene, watch

FORMATS = (".gif", ".webp")
FRAME_MS, LAST_FRAME_MS = 120, 2000
PANEL, CAPTION, MARGIN = 340, 46, 8  # pixels


class Movie:
    """Takes a new run to its end in place of `Run.advance`, and films it on the way."""

    def __init__(self, run: Run) -> None:
        self.run, last = run, run.params.episodes
        self.wanted = sorted({1, (last + 1) // 2, last})
        self.scenes: dict[int, tuple[Scene, Values | None]] = {}

    def advance(self, cycles: int | None = None) -> None:
        run = self.run
        episode = next(episode for episode in self.wanted if episode not in self.scenes)
        if run.episodes_done < episode - 2:
            run.advance(episode - 2 - run.episodes_done, cycles)
            return
        if run.episodes_done < episode - 1:  # at full speed it would run into the first move
            _film_episode(run)
        values = Values.of(run, 0)
        self.scenes[episode] = _film_episode(run), values

    def save(self, path: Path) -> None:
        extremes = [table.extremes() for _, table in self.scenes.values() if table] or [(0, 0)]
        scale = float(np.min(extremes)), float(np.max(extremes))
        panels = [EpisodeFrames(episode, *parts, scale) for episode, parts in self.scenes.items()]
        moments = sorted({step for panel in panels for step in panel.scene.pictures})
        join = np.vstack if panels[0].is_flat else np.hstack
        first, *rest = (Image.fromarray(join([one.at(step) for one in panels])) for step in moments)
        durations = [5 * FRAME_MS, *[FRAME_MS] * (len(rest) - 1), LAST_FRAME_MS][: len(moments)]
        with atomically(path) as scratch:
            kind = path.suffix[1:].lower()
            first.save(scratch, kind, save_all=True, append_images=rest, duration=durations, loop=0)


@guarded
def _film_episode(run: Run) -> Scene:
    def step() -> None:
        if run.recorder:
            run.recorder.make_room()
        call.in_view("run", 1, run.params.episodes)

    with run.caller() as call:
        scene = watch(run, step)
    run.close_episode()
    return scene


class EpisodeFrames:
    """One episode's part of the frames. The values are those that it began with."""

    def __init__(
        self, episode: int, scene: Scene, table: Values | None, scale: tuple[float, float]
    ) -> None:
        self.episode, self.scene, self.table, self.scale = episode, scene, table, scale
        width, height, _ = scene.pictures[0]
        self.is_flat = width > 2 * height
        unit = PANEL * (2 if self.is_flat else 1) / max(width, height)
        inner = max(1, round(width * unit)), max(1, round(height * unit))
        across, down = max(inner[0], 240) + 2 * MARGIN, inner[1] + CAPTION + MARGIN
        self.canvas = FigureCanvasAgg(Figure((across / 100, down / 100), dpi=100))
        box = MARGIN / across, MARGIN / down, 1 - 2 * MARGIN / across, inner[1] / down
        self.axes = self.canvas.figure.add_axes(box)
        self.caption = self.axes.set_title("", fontsize=10, y=1, pad=4)
        self.shown = -1
        self.ground: tuple[np.ndarray | None, Any] | None = None  # its cells, and its pixels

    def at(self, step: int) -> np.ndarray:
        step = max(moment for moment in self.scene.pictures if moment <= step)
        if step != self.shown:
            self._draw(step)
        return np.asarray(self.canvas.buffer_rgba())[..., :3]

    def _draw(self, step: int) -> None:
        picture, self.shown = self.scene.pictures[step], step
        cells = state_cells(picture)
        codes = cells.codes if cells else None
        if not self.ground or not np.array_equal(self.ground[0], codes):  # type: ignore[arg-type]
            self.ground = codes, self._draw_ground(picture)
        self.canvas.restore_region(self.ground[1])

        draw(self.axes, picture._replace(shapes=picture.shapes[bool(cells) :]))
        trails = self.scene.lines(step, 0.6 * trail_width(picture))
        draw_lines(self.axes, trails, picture, order=-1 if cells else 0.5)
        for artist in self._shapes():
            self.axes.draw_artist(artist)
            artist.remove()
        caption = f"Episode {self.episode:,}\nstep {step:,}, reward {self.scene.rewards[step]:.4g}"
        self.caption.set_text(caption)
        self.axes.draw_artist(self.caption)

    def _draw_ground(self, picture: Picture) -> Any:
        """The cells and the values are slow to draw, and seldom change."""
        cells = state_cells(picture)
        draw(self.axes, picture._replace(shapes=[cells] if cells else []))
        if self.table and cells:
            self.table.shade(self.axes, cells, *self.scale)
            self.table.point(self.axes, cells)
        self.caption.set_text("")
        self.canvas.draw()
        for artist in self._shapes():
            artist.remove()
        return self.canvas.copy_from_bbox(self.canvas.figure.bbox)

    def _shapes(self) -> list[Artist]:
        return sorted([*self.axes.images, *self.axes.collections], key=Artist.get_zorder)


@guarded
def replay(run: Run, path: PathLike, force: bool) -> None:
    """Film the episodes that a run has finished, or else all, by running again from its seed."""
    check_suffix(path, FORMATS, "a movie")
    with sole_writer(path, force):
        episodes = run.episodes_done or run.params.episodes
        movie = Movie(again := Run(run.params.but(episodes=episodes), run.seed))
        again.choose_as(run)
        while not again.finished:
            movie.advance()
        if not np.array_equal(again.rows["reward"][: run.episodes_done], run.rows["reward"]):
            raise ValueError(
                "a movie runs again from the seed, and this run was changed on the way"
            )
        movie.save(Path(path))
