"""Two real worker processes give the local results, also when one is killed at work."""

import os
import signal

import numpy as np
import pandas as pd
import pytest
import rasterio
from distributed import Client, LocalCluster, WorkerPlugin
from typer.testing import CliRunner

from analysis import InputError
from analysis.cluster import on_cluster
from app.cli import cli
from tests.biomass.model_builders import random_model
from tests.io.raster_builders import aef_codes, write_aef


class Saboteur(WorkerPlugin):
    """Logs each task as it starts, and kills the worker at the first task of the named kind."""

    name = "saboteur"

    def __init__(self, folder, fatal):
        self.folder, self.fatal = folder, fatal

    def transition(self, key, start, finish, **details):
        if finish != "executing":
            return
        kind = key.split("-")[0]
        with (self.folder / "tasks.log").open("a") as log:
            print(kind, os.getpid(), file=log)
        if kind == self.fatal:
            try:
                (self.folder / "killed").touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as started:
        yield started


def here_and_there(cluster, folder, monkeypatch, fatal, command):
    """Runs `command(out)` locally and on the cluster, and returns each task's kind and process."""
    with Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        client.register_plugin(Saboteur(folder, fatal))
    for place, extra in [("here", []), ("there", ["--scheduler", cluster.scheduler_address])]:
        monkeypatch.setenv("ECOTONE_CACHE", str(folder / f"cache-{place}"))
        arguments = [*map(str, command(folder / place)), *extra]
        CliRunner().invoke(cli, arguments, catch_exceptions=False)
    assert (folder / "killed").exists()
    return pd.read_csv(folder / "tasks.log", sep=" ", names=["kind", "process"])


@pytest.mark.parametrize("fatal", ["_sum_loss", "_cache"])
@pytest.mark.slow
def test_a_study_runs_on_workers(cluster, write_gradient, tmp_path, monkeypatch, fatal):
    study = write_gradient(tmp_path)
    study.write_text(study.read_text().replace("tiles.csv", "part-*.parquet"))
    tiles = pd.read_csv(tmp_path / "tiles.csv")
    for number in range(3):
        tiles[number::3].to_parquet(tmp_path / f"part-{number}.parquet")
    monkeypatch.setattr("analysis.biomes.standardised.CPU_BLOCK_VALUES", 6000)

    tasks = here_and_there(
        cluster, tmp_path, monkeypatch, fatal, lambda out: ["run", study, "--out", out]
    )
    assert set(tasks["kind"]) == {"lambda", "_sum_loss", "_cache"}
    assert tasks["process"].nunique() >= 2
    for name in ["probe", "plots", "auc_species", "decomposition", "dropped"]:
        here, there = (pd.read_csv(tmp_path / place / f"{name}.csv") for place in ("here", "there"))
        pd.testing.assert_frame_equal(here, there, atol=1e-4)


def test_a_map_is_predicted_on_workers(cluster, tmp_path, monkeypatch):
    model, raster = tmp_path / "model.safetensors", tmp_path / "aef.tif"
    random_model().save(model)
    write_aef(raster, aef_codes(90, 70))
    monkeypatch.setattr("analysis.biomass.inference.BLOCK_PIXELS", 32)

    def command(out):
        return ["predict", model, raster, "-o", out / "agb.tif", "--precision", "float32"]

    assert len(here_and_there(cluster, tmp_path, monkeypatch, "_map_share", command)) > 2
    with rasterio.open(tmp_path / "here/agb.tif") as here:
        expected = here.read()
    with rasterio.open(tmp_path / "there/agb.tif") as there:
        np.testing.assert_allclose(there.read(), expected, atol=1e-3)


def test_an_address_without_a_scheduler_is_named(tmp_path):
    with pytest.raises(InputError, match="no Dask scheduler"), on_cluster("nonsense://", tmp_path):
        pass
