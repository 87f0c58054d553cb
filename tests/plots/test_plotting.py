"""`forager plot`, by the values that it draws."""

import csv
import io
from pathlib import Path

import mesa
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from forager_abm import GridModel, sweep
from forager_abm.plots.tables import read_results
from tests.helpers import ROOT

BATCH = """RunId,iteration,Step,density,Happy
0,0,50,0.2,10
1,0,50,0.8,90
2,1,50,0.2,12
3,1,50,0.8,92
"""
SWEEP = """run,replicate,seed,pâture,grass,forager,mean_reward,best_reward
0,0,7,prés fauchés,0.25,0,1.5,9
1,1,8,prés fauchés,0.25,0,2.5,9
2,0,7,prés fauchés,0.75,0,1000.25,5
3,1,8,prés fauchés,0.75,0,2000.25,5
4,0,7,forêt d'été,0.25,0,-3.5,9
5,1,8,forêt d'été,0.25,0,-4.5,9
6,0,7,forêt d'été,0.75,0,0.125,5
7,1,8,forêt d'été,0.75,0,0.375,5
"""


@pytest.fixture
def plot(forager, monkeypatch):
    """Plots a file, and gives the panels."""
    drawn = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: drawn.append(figure))

    def run(*arguments):
        status, _, err = forager("plot", "--force", *arguments)
        assert status == 0, err
        return drawn[-1].axes

    return run


def means(panel):
    return {bars.get_label(): bars[0].get_xydata().tolist() for bars in panel.containers}


def margins(panel):
    return [np.ptp(bar[:, 1]) / 2 for bars in panel.containers for bar in bars[2][0].get_segments()]


@pytest.mark.parametrize("flags", [[], ["--y", "Happy"], ["--y", "happy"]])
def test_mesas_iteration_is_a_replicate(plot, flags):
    Path("batch.csv").write_text(BATCH)
    [panel] = plot("batch.csv", *flags)
    assert (panel.get_xlabel(), panel.get_ylabel()) == ("density", "Happy")
    assert list(means(panel).values()) == [[[0.2, 11], [0.8, 91]]]
    assert margins(panel) == pytest.approx([12.706] * 2, abs=1e-3)  # Student's t, for two


@pytest.mark.parametrize("file", ["s.csv", "s.summary.csv"])
def test_each_hand_picked_setting_is_one_point(plot, file):
    settings = [{"alpha": 0.5, "ties": "random"}, {"epsilon": 0.25}, {}]
    rows = sweep(
        out="s.csv", world="grid", fixed={"episodes": 3}, settings=settings, progress=False
    )
    [panel] = plot(file)
    names = [label.get_text() for label in panel.get_xticklabels()]
    assert names == ["alpha 0.5\nties random", "defaults", "epsilon 0.25"]
    assert panel.lines[0].get_ydata().tolist() == rows.mean_reward[[0, 2, 1]].tolist()


def test_a_model_that_stops_early_still_counts(plot):
    Path("s.csv").write_text("run,replicate,step,happy\n0,0,1,10\n1,1,1,2\n1,1,2,4\n1,1,3,6\n")
    [panel] = plot("s.csv")
    assert panel.lines[0].get_ydata().tolist() == [6, 7, 8]


def test_a_lone_replicates_outputs_are_not_parameters(plot, forager):
    Path("batch.csv").write_text("RunId,iteration,Step,n,a,b\n0,0,9,1,5,3\n1,0,9,2,6,4\n")
    assert "--y from a, b" in forager("plot", "batch.csv")[2]
    [panel] = plot("batch.csv", "--y", "b")
    assert list(means(panel).values()) == [[[1, 3], [2, 4]]]


@pytest.mark.parametrize("at_the_start", [0, None])
def test_our_models_under_batch_run_give_learning_curves(plot, at_the_start):
    settings = {"alpha": [0.1, 0.5], "episodes": 4}
    rows = pd.DataFrame(
        mesa.batch_run(GridModel, settings, rng=[1, 2], data_collection_period=1, max_steps=9999)
    )
    rows.loc[rows.episode == 0, "last_episode_reward"] = at_the_start
    rows.to_csv("batch.csv", index=False)
    [panel] = plot("batch.csv")
    for line, (alpha, own) in zip(panel.lines, rows.groupby("alpha"), strict=True):
        expected = own[own.episode > 0].groupby("episode").last_episode_reward.mean()
        assert line.get_label() == str(alpha)
        assert line.get_xdata().tolist() == [1, 2, 3, 4]
        assert line.get_ydata() == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize(
    "above", ["", "sep={0}\n", "My results\n\n", "Résultats{0}{0}{0}{0}{0}{0}{0}\n"]
)
@pytest.mark.parametrize(
    ("sep", "decimal", "encoding"),
    [(",", ".", "utf-8"), (";", ",", "cp1252"), (",", ",", "utf-8-sig"), ("\t", ",", "utf-16")],
)
def test_a_sweep_as_spreadsheets_save_it(plot, above, sep, decimal, encoding):
    rows = pd.read_csv(io.StringIO(SWEEP))
    text = rows.to_csv(sep=sep, decimal=decimal, index=False, lineterminator="\r\n")
    Path("s.csv").write_bytes((above.format(sep) + text).encode(encoding))
    _, by_grass, heatmap, _ = plot("s.csv")
    assert means(by_grass) == {
        "forêt d'été": [[0.25, -4], [0.75, 0.25]],
        "prés fauchés": [[0.25, 2], [0.75, 1500.25]],
    }
    assert heatmap.images[0].get_array().tolist() == [[-4, 2], [0.25, 1500.25]]


def test_a_summary_draws_what_its_rows_do(plot):
    rows, summary = (
        plot(ROOT / "tests/released" / name, "--out", "a.png")[1]
        for name in ("sweep.csv", "sweep.summary.csv")
    )
    assert list(means(summary)) == list(means(rows)) == ["q-learning", "sarsa"]
    assert np.allclose(list(means(summary).values()), list(means(rows).values()))
    assert margins(summary) == pytest.approx(margins(rows))


@pytest.mark.parametrize("has_record", [True, False])
def test_a_sweep_by_episode(plot, has_record):
    spec = {"fixed": {"episodes": 5}, "vary": {"epsilon": [0.1, 0.9]}, "record": "episode"}
    rows = sweep(out="s.csv", world="grid", replicates=3, progress=False, **spec)
    if not has_record:
        Path("s.record.json").unlink()
    [panel] = plot("s.csv")
    expected = rows.groupby(["epsilon", "episode"]).reward.mean().unstack()
    assert np.allclose([line.get_ydata() for line in panel.lines], expected)


def test_a_training_logs_iteration_is_time(plot):
    log = ROOT / "tests/released/recurrent/training.csv"
    [panel] = plot(log, "--out", "a.png")
    expected = pd.read_csv(log)[["iteration", "reward_per_step"]]
    assert np.allclose(panel.lines[0].get_xydata(), expected)


def ticks(panel):
    names = [label.get_text() for label in panel.get_xticklabels()]
    return dict(zip(names, panel.lines[0].get_ydata().tolist(), strict=True))


def batch_with(seeds):
    lines = (
        f"{2 * at + size},{at},5,{size},{seed},{10 * size + (seed or at)}\n"
        for at, seed in enumerate(seeds)
        for size in (1, 2)
    )
    Path("b.csv").write_text("RunId,iteration,Step,size,rng,wealth\n" + "".join(lines))
    return "b.csv"


@pytest.mark.parametrize(
    ("seeds", "mean", "margin"),
    [([4, 4, 4, 6], 15, 12.706), (["", "", ""], 11, 2.484), ([3, 4, 5], 14, 2.484)],
)
def test_iterations_with_one_seed_are_one_replicate(plot, seeds, mean, margin):
    [panel] = plot(batch_with(seeds))
    assert list(means(panel).values()) == [[[1, mean], [2, mean + 10]]]
    assert margins(panel) == pytest.approx([margin] * 2, abs=1e-3)


def test_one_seed_gives_no_interval(plot):
    [panel] = plot(batch_with([4, 4, 4]))
    assert list(means(panel).values()) == [[[1, 14], [2, 24]]]
    assert not any(len(bar) for bar in panel.containers[0][2][0].get_segments())
    assert panel.figure.get_suptitle() == "b.csv"


@pytest.mark.parametrize(("sep", "half"), [(",", "2.5"), (";", "2,5")])
@pytest.mark.parametrize("level", ["None", "NA", "null", "nan", ""])
def test_a_level_is_never_a_gap_though_an_output_can_be(plot, level, sep, half):
    rows = [(0, 0, level, half), (1, 1, level, "NA"), (2, 0, 7, 4), (3, 1, 7, 6)]
    lines = (sep.join(map(str, row)) for row in [("run", "replicate", "tax", "reward"), *rows])
    Path("s.csv").write_text("\n".join(lines))
    assert ticks(plot("s.csv")[0]) == {level or "unset": 2.5, "7": 5}


def test_a_sweep_gives_back_its_levels_and_its_gaps():
    class Market(mesa.Model):
        def __init__(self, region="EU", rng=None):
            super().__init__(rng=rng)
            self.price = np.nan if region == "NA" else 1.5
            self.datacollector = mesa.DataCollector({"price": "price"})

        def step(self):
            self.datacollector.collect(self)

    regions = ["NA", "None", "null"]
    rows = sweep(model=Market, steps=1, vary={"region": regions}, workers=1, progress=False)
    assert rows.region.tolist() == regions
    assert np.array_equal(rows.price, [np.nan, 1.5, 1.5], equal_nan=True)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_a_first_accent_far_down_the_file(plot, encoding):
    lines = [f"{n},{n},prairie,1\n" for n in range(20_000)] + ["20000,0,forêt,3\n"]
    Path("s.csv").write_text("run,replicate,land,reward\n" + "".join(lines), encoding)
    assert ticks(plot("s.csv")[0]) == {"forêt": 3, "prairie": 1}


@pytest.mark.parametrize(
    ("sep", "rewards"),
    [(",", (-1.5, 2)), (",", (1, 2)), (";", (-1.5, 2)), (";", ("-1,5", 2)), (",", ("-1,5", 2))],
)
def test_a_comma_in_a_level_is_no_decimal_mark(plot, sep, rewards):
    columns = {"run": [0, 1], "replicate": 0, "home": ["2,1", "2,10"], "reward": rewards}
    pd.DataFrame(columns).to_csv("s.csv", sep=sep, index=False)
    expected = [float(str(reward).replace(",", ".")) for reward in rewards]
    assert list(ticks(plot("s.csv")[0]).items()) == list(
        zip(columns["home"], expected, strict=True)
    )


def test_a_row_of_totals_is_refused(forager):
    Path("batch.csv").write_text(BATCH + "Total,,,,204\n")
    assert "a row with no iteration" in forager("plot", "batch.csv")[2]


def test_an_empty_column_is_no_output(plot):
    Path("batch.csv").write_text(BATCH.replace("\n", ",\n"))
    assert plot("batch.csv")[0].get_ylabel() == "Happy"


def test_a_model_sweeps_summary_and_its_agents(plot):
    spec = {"model": "mesa.examples:BoltzmannWealth", "steps": 2, "vary": {"n": [3, 5]}}
    rows = sweep(spec, "s.csv", agents=True, replicates=2, workers=1, progress=False)
    [panel] = plot("s.summary.csv")
    assert np.allclose(*means(panel).values(), rows.groupby("n").Gini.mean().reset_index())
    [panel] = plot("s.agents.csv")
    assert list(means(panel).values()) == [[[3, 1], [5, 1]]]  # nobody makes or loses a coin


def test_the_monitor_of_stable_baselines(plot):
    note = '#{"t_start": 1799186288.5, "env_id": "CartPole-v1"}\n'
    Path("monitor.csv").write_text(note + "r,l,t\r\n11.0,11,0.01\r\n9.5,10,0.02\r\n", newline="")
    [panel] = plot("monitor.csv")
    assert (panel.get_xlabel(), panel.get_ylabel()) == ("episode", "reward")
    assert panel.lines[0].get_xydata().tolist() == [[1, 11], [2, 9.5]]
    assert plot("monitor.csv", "--y", "l")[0].get_ylabel() == "l"


@pytest.mark.parametrize("names", [(1, 2, 3, 4), (1, 2, 1, 2), ("a", "b", "c", "d")])
@pytest.mark.parametrize(
    ("run", "time"), [("run_id", "episode"), ("Run Id", "Step"), ("run", "iteration")]
)
def test_the_runs_of_any_table_are_its_replicates(plot, run, time, names):
    runs = zip(names, ["old", "old", "new", "new"], [0, 2, 10, 12], strict=True)
    lines = [f"{name},{kind},{t},{base + t},{t % 2}" for name, kind, base in runs for t in (1, 2)]
    Path("t.csv").write_text("\n".join([f"{run},method,{time},Reward,solved", *lines]))
    [panel] = plot("t.csv")
    curves = {line.get_label(): line.get_xydata().tolist() for line in panel.lines}
    assert curves == {"old": [[1, 2], [2, 3]], "new": [[1, 12], [2, 13]]}
    band = panel.collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == pytest.approx(13 + 12.706, abs=1e-3)


def test_a_table_with_a_row_for_each_run(plot):
    Path("t.csv").write_text("run_id,size,score\n1,5,10\n2,5,12\n3,9,90\n4,9,92\n")
    [panel] = plot("t.csv")
    assert list(means(panel).values()) == [[[5, 11], [9, 91]]]
    assert margins(panel) == pytest.approx([12.706] * 2, abs=1e-3)


def test_a_table_of_something_else_is_refused(forager):
    Path("t.csv").write_text("name,age\nAda,36\n")
    assert "no run or episode column" in forager("plot", "t.csv")[2]


def behaviorspace(*rows):
    above = [
        ["BehaviorSpace results (NetLogo 7.0.0)", "Table version 2.0"],
        ["Fire.nlogox"],
        ["run"],
        ["03/02/2026 09:30:00:000 +0100"],
        ["min-pxcor", "max-pxcor", "min-pycor", "max-pycor"],
        [-9, 9, -9, 9],
    ]
    with Path("n.csv").open("w", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([*above, *rows])
    return "n.csv"


FIRE = ("[run number]", "density", "wind?", "[step]", "burned")


def test_netlogos_table_by_step(plot):
    burned = {3: (60, [0, 8, 10]), 1: (40, [0, 1, 3]), 4: (60, [0, 6]), 2: (40, [0, 3, 5])}
    rows = (
        (run, density, "true", step, count)
        for run, (density, counts) in burned.items()
        for step, count in enumerate(counts)
    )
    [panel] = plot(behaviorspace(FIRE, *rows))
    assert (panel.get_xlabel(), panel.get_ylabel()) == ("[step]", "burned")
    assert {line.get_label(): line.get_xydata().tolist() for line in panel.lines} == {
        "40": [[0, 0], [1, 2], [2, 4]],
        "60": [[0, 0], [1, 7], [2, 8]],
    }


def test_netlogos_table_of_last_steps(plot):
    ends = [(2, 40, 7, 5), (1, 40, 9, 3), (3, 60, 30, 20), (4, 60, 31, 22)]
    [panel] = plot(behaviorspace(FIRE, *((run, one, "true", *end) for run, one, *end in ends)))
    assert list(means(panel).values()) == [[[40, 4], [60, 21]]]
    assert margins(panel) == pytest.approx([12.706] * 2, abs=1e-3)


def test_netlogos_spreadsheet_is_refused_with_the_cure(forager):
    file = behaviorspace(("[run number]", 1, 2, 3), ("density", 40, 40, 60), ("[steps]", 7, 9, 30))
    assert "table output" in forager("plot", file)[2]


@given(
    levels=st.lists(
        st.sampled_from(["None", "NA", "3,0", "3,00", "été", "a;b", 'say "x"', "n/a"]),
        min_size=1,
        unique=True,
    ),
    eighths=st.integers(-7, 7),
    form=st.sampled_from([(",", "."), (";", ","), ("\t", ","), (";", ".")]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_levels_and_numbers_come_back_as_written(tmp_path, levels, eighths, form, encoding):
    rows = pd.DataFrame({"replicate": 0, "kind": ["plain", *levels]})
    rows["reward"] = rows.index + eighths / 8
    sep, decimal = form
    rows.to_csv(tmp_path / "s.csv", sep=sep, decimal=decimal, encoding=encoding, index_label="run")
    found = read_results(tmp_path / "s.csv")
    assert found.varied == ["kind"]
    assert found.rows[["kind", "reward"]].to_numpy().tolist() == rows.to_numpy()[:, 1:].tolist()
