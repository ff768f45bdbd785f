import tracemalloc

import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge

from analysis import progress
from analysis.biomass import experiments, network_training, training
from analysis.biomass.heads.fcn_film import FcnFilm
from analysis.biomass.protocols import Protocols
from analysis.errors import InputError
from analysis.io import disk_arrays
from analysis.io.formats import parquet
from tests.biomass.study_builders import (
    QUICK_MLP,
    SLOPES,
    landscape,
    plan,
    plan_landscape,
    same_weights,
    vector_table,
)

ONE_FOLD = {"test_folds": 1}


def test_the_streamed_ridge_equals_scikit_learns(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "VECTORS_PER_READ", 100)
    table = vector_table().assign(emb_3=lambda table: 1e4 + table["emb_0"] / 50, emb_4=7.0)
    stages = plan(tmp_path, table, heads=["lp"], splits=ONE_FOLD)
    protocols = Protocols(
        stages.footprints.result(), stages.blocks.result(), stages.settings.splits, tmp_path
    )
    split = protocols.split(protocols.pool([1]))
    vectors = table.filter(like="emb_").to_numpy(np.float32).astype(float)
    vectors = (vectors - vectors[split.pool].mean(0)) / vectors[split.pool].std(0).clip(1e-9)

    def predict(penalty, seen, unseen):
        return (
            Ridge(penalty * len(seen))
            .fit(vectors[seen], table["agb"][seen])
            .predict(vectors[unseen])
        )

    errors = [
        np.square(
            predict(penalty, split.training, split.validation) - table["agb"][split.validation]
        ).sum()
        for penalty in training.PENALTIES
    ]
    expected = predict(training.PENALTIES[np.argmin(errors)], split.pool, protocols.test([1]))
    assert np.allclose(stages.benchmarks[0].result().predictions["predicted"], expected, atol=0.5)


def test_the_linear_probe_recovers_planted_slopes(tmp_path):
    model = plan(tmp_path, vector_table(), heads=["lp"]).model("lp").result()
    slopes = (
        model.weights["output.weight"][0] * model.description.agb_scale / model.description.scale
    )
    assert slopes == pytest.approx(SLOPES, abs=1)


def test_the_mlp_learns_what_no_line_can_and_stops_early(tmp_path):
    table = vector_table().assign(
        agb=lambda table: 50 + 80 * table["emb_0"].abs() + 20 * np.cos(np.arange(900) ** 2)
    )
    mlp = {"members": 1, "patience": 2, "learning_rate": 0.01, "dropout": 0}
    linear, network = (
        stage.result() for stage in plan(tmp_path, table, splits=ONE_FOLD, mlp=mlp).benchmarks
    )
    assert linear.overall["r2"] < 0.1 and network.overall["r2"] > 0.85
    curve = network.curves
    assert len(curve) < 50
    assert curve["validation_rmse"].idxmin() == curve["chosen"].idxmax() == len(curve) - 3


def test_the_kept_weights_are_the_best_epochs(tmp_path):
    table = vector_table().assign(agb=np.random.default_rng(1).uniform(0, 300, 900))
    mlp = {"members": 1, "patience": 3, "refit": False}
    stopped = plan(tmp_path / "stopped", table, heads=["mlp"], splits=ONE_FOLD, mlp=mlp)
    curve = stopped.benchmarks[0].result().curves
    best = int(curve.query("chosen")["epoch"].item())
    short = plan(tmp_path / "short", table, heads=["mlp"], mlp=mlp | {"epochs": best})
    assert best < len(curve)
    assert same_weights(stopped.model("mlp").result(), short.model("mlp").result())


@pytest.mark.parametrize(("side", "blocks"), [(1, 1), (3, 2), (9, 2), (13, 2), (25, 8)])
def test_the_narrowing_pass_gives_the_full_passs_value_and_gradient(side, blocks):
    torch.manual_seed(0)
    network = FcnFilm(3, 6, blocks).double()
    patches, member = torch.randn(4, 3, side, side).double(), torch.tensor([0, 1, 2, 0])
    network(patches, member)  # moves batch norm's statistics off 0 and 1
    network.eval().float()
    full = network(patches.float(), member)[:, side // 2, side // 2]
    narrowed = network.centre_output(patches.float(), member)
    torch.testing.assert_close(narrowed, full)
    gradients = [
        torch.autograd.grad(one.square().sum(), network.parameters()) for one in (narrowed, full)
    ]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_fcn_film_learns_from_neighbours_and_its_map_agrees_with_its_scores(tmp_path):
    fcn = {"width": 16, "blocks": 1, "epochs": 25, "learning_rate": 0.01}
    scene = {"name": "All", "layers": {"noise": "noise.tif"}}
    stages = plan_landscape(tmp_path, *landscape(count=1200), fcn_film=fcn, scenes=[scene])
    linear, network = (stage.result() for stage in stages.benchmarks)
    assert linear.overall["r2"] < 0.1 and network.overall["r2"] > 0.8
    scene = stages.scenes["All"].result()
    mapped = scene.at_footprints.loc[scene.footprints["held_out"], network.title]
    assert np.abs(mapped.to_numpy() - network.predictions["predicted"]).mean() < 0.5  # bfloat16
    assert scene.scores()["rmse"].tolist() == pytest.approx(
        [linear.overall["rmse"], network.overall["rmse"]], abs=0.3
    )


def test_the_full_size_network_trains_alike_in_full_and_mixed_precision(tmp_path):
    values, table = landscape(size=600, count=36)
    splits = {"block_degrees": 0.02, "folds": 3} | ONE_FOLD
    curves = []
    for mixed in (False, True):
        fcn = {"epochs": 2, "learning_rate": 1e-4, "mixed_precision": mixed}
        stages = plan_landscape(
            tmp_path,
            values,
            table,
            heads=["fcn_film"],
            patch_pixels=25,
            fcn_film=fcn,
            splits=splits,
        )
        fit = stages.model("fcn_film").arguments["fit"].result()
        curves.append(fit.curve["training_rmse"].to_numpy())
    assert (fit.model.description.width, fit.model.description.radius) == (256, 16)
    assert curves[0][1] < curves[0][0]
    assert curves[1] == pytest.approx(curves[0], rel=0.02)


@pytest.fixture
def small_loads(monkeypatch):
    monkeypatch.setattr(network_training, "MOST_LOAD_ROWS", 200)
    monkeypatch.setattr(network_training, "CHECKPOINT_EVERY_S", 0)


@pytest.mark.parametrize("stop_at", [0.45, 0.8])
def test_an_interrupted_fit_resumes_to_the_same_weights(tmp_path, small_loads, stop_at):
    def model(name):
        return plan(tmp_path / name, vector_table(), mlp=QUICK_MLP).model("mlp").result()

    def interrupt(title, fraction):
        if title.startswith("Training") and (fraction or 0) > stop_at:
            raise progress.Cancelled

    with pytest.raises(progress.Cancelled), progress.listening(interrupt):
        model("broken")
    reports = []
    with progress.listening(lambda title, fraction: reports.append(fraction or 0)):
        resumed = model("broken")
    assert min(filter(None, reports)) > stop_at - 0.11
    assert same_weights(resumed, model("whole"))
    assert not list(tmp_path.rglob("checkpoints"))


def test_an_epoch_reads_each_training_sample_once_in_shuffled_runs(
    tmp_path, small_loads, monkeypatch
):
    reads, read_inputs = [], network_training.read_inputs
    monkeypatch.setattr(
        network_training,
        "read_inputs",
        lambda *given: reads.append(given[2]) or read_inputs(*given),
    )
    plan(tmp_path, vector_table(), mlp=QUICK_MLP | {"refit": False}).model("mlp").result()
    first, second = (
        np.concatenate(reads[: len(reads) // 2]),
        np.concatenate(reads[len(reads) // 2 :]),
    )
    assert len(set(first)) == len(first) > 550 and set(first) == set(second)
    assert not np.array_equal(first, second)
    assert all(len(part) < 220 and np.ptp(part) > 700 for part in reads)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_samples(tmp_path, monkeypatch):
    for module, name in [
        (disk_arrays, "CHUNK_ROWS"),
        (training, "VECTORS_PER_READ"),
        (network_training, "MOST_LOAD_ROWS"),
    ]:
        monkeypatch.setattr(module, name, 4000)
    monkeypatch.setattr(experiments, "MOST_KEPT_PREDICTIONS", 1000)
    monkeypatch.setattr(parquet, "BATCH_VALUES", 40_000)

    def peak_bytes(size):
        mlp = {"epochs": 1, "members": 1, "batch_size": 2000, "refit": False, "dropout": 0}
        stages = plan(
            tmp_path / str(size),
            vector_table(size),
            protocols=["regions", "years", "lite"],
            transfer_heads=["lp"],
            splits=ONE_FOLD,
            mlp=mlp,
        )
        tracemalloc.start()
        assert stages.metrics()["n"].max() == pytest.approx(size / 5, rel=0.1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    plan(
        tmp_path, vector_table(), mlp=QUICK_MLP, splits=ONE_FOLD
    ).metrics()  # imports take memory too
    assert peak_bytes(120_000) - peak_bytes(30_000) < 4 * 90_000  # half of one index array


def test_divergence_is_an_error_not_a_model(tmp_path):
    stages = plan(tmp_path, vector_table(), mlp=QUICK_MLP | {"learning_rate": 1e30})
    with pytest.raises(InputError, match="lower its `learning_rate`"):
        stages.model("mlp").result()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")
def test_cuda_trains_as_the_cpu_does(tmp_path):
    fcn = {"width": 16, "blocks": 1, "epochs": 2, "mixed_precision": False}
    settings = {
        "heads": ["lp", "mlp", "fcn_film"],
        "fcn_film": fcn,
        "mlp": QUICK_MLP | {"dropout": 0},
    }
    cpu, cuda = (
        plan_landscape(tmp_path / device, *landscape(), device=device, **settings).metrics()
        for device in ("cpu", "cuda")
    )
    assert np.allclose(cpu["rmse"], cuda["rmse"], rtol=0.02)
