"""The whole path: a study, its protocols, a saved model and its map."""

from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
import rasterio
import timm
import torch
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.torch import save_file
from typer.testing import CliRunner

from analysis import progress
from analysis.biomass import inference
from analysis.biomass.activations import activation_colours
from analysis.biomass.encoders import stored
from analysis.biomass.encoders.frozen import FrozenEncoder
from analysis.biomass.encoders.mapping import EncoderPredictor
from analysis.biomass.encoders.table import L2A_BANDS
from analysis.biomass.inference import predict_to_file
from analysis.biomass.model import load_model
from analysis.cache import Cache, compute
from analysis.errors import InputError
from analysis.io.rasters import RasterSource
from analysis.validation.settings import ValidationSettings
from analysis.validation.stages import ValidationStages
from app.commands.biomass import commands
from tests.biomass.study_builders import plan, same_weights
from tests.encoders.builders import (
    CPU,
    QUICK_DECODER,
    RESNET,
    TINY,
    footprints_in,
    made_up_image,
    plan_encoders,
    write_sentinel2,
)
from tests.io.test_agbd import write_samples

FORMAT_2 = Path(__file__).parents[1] / "biomass" / "format-2.safetensors"
LABEL = "test_resnet (random weights)"
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture
def encoded_patches(monkeypatch):
    """Grows by the number of patches that each pass of an encoder takes."""
    counts, levels = [], FrozenEncoder.levels
    monkeypatch.setattr(
        FrozenEncoder, "levels", lambda self, some: counts.append(len(some)) or levels(self, some)
    )
    return counts


def encoding(stages):
    return next(stage for stage in stages.stages() if stage.function is stored.encode_samples)


def read_map(path):
    with rasterio.open(path) as raster:
        assert raster.descriptions == ("agb",)
        return raster.read(1)


def test_pretrained_encoders_learn_planted_biomass_in_real_imagery(
    tmp_path, chip, resnet_file, dinov2_file
):
    encoders = [
        {"name": RESNET, "input_pixels": 32},
        {"name": "facebook/dinov2-small", "weights": str(dinov2_file.parent), "input_pixels": 42},
    ]
    decoder = {"epochs": 6, "width": 16, "batch_size": 16, "learning_rate": 0.005}
    stages = plan_encoders(tmp_path, chip, 300, heads=["lp"], encoders=encoders, upernet=decoder)
    linear, *frozen = (stage.result() for stage in stages.benchmarks)
    assert linear.title == "Linear probe on Sentinel-2"
    assert [one.title for one in frozen] == [
        "UPerNet on resnet18.a1_in1k",
        "UPerNet on dinov2-small",
    ]
    for one in frozen:
        assert one.overall["r2"] > 0.6
        assert_array_equal(one.predictions["observed"], linear.predictions["observed"])
        assert 0 < one.samples_per_s < linear.samples_per_s
    first, second = (stage.result() for stage in stages.galleries)
    assert_array_equal(first.imagery, second.imagery)
    assert (np.diff(first.agb) > 0).all()
    assert (first.colours.shape, second.colours.shape) == ((8, 8, 8, 3), (8, 3, 3, 3))


def test_every_protocol_runs_and_every_table_tells_of_random_weights(tmp_path, encoded_patches):
    table = footprints_in(made_up_image(), 300)
    table = table.assign(region=np.where(table["pixel_column"] < 48, "West", "East"))
    stages = plan_encoders(
        tmp_path,
        table=table.assign(year=2019 + table.index % 2),
        protocols=["blocks", "regions", "years", "lite"],
        splits={"block_degrees": 0.0025, "folds": 4, "test_folds": 2, "lite_fraction": 0.5},
        upernet=QUICK_DECODER | {"epochs": 1, "map_step_pixels": 16},
        scenes=[{"name": "All", "layers": {"sentinel2": "s2.tif"}}],
    )
    compute(stages.transfers)
    assert sum(encoded_patches) == 300  # once, for all these fits
    compute(stages.stages())
    assert stages.metrics()["protocol"].nunique() == 8
    for name, rows in stages.tables().items():
        assert rows.astype(str).sum(axis=1).str.contains(LABEL, regex=False).all(), name
    stages.write_maps(tmp_path)
    assert list(tmp_path.glob("agb_*random-weights*.tif"))
    validation = {"reference": "samples.parquet", "maps": {"Ours": {"head": "upernet"}}}
    checked = ValidationSettings.model_validate(validation, context={"folder": tmp_path})
    comparison = ValidationStages(checked, Cache(tmp_path / "cache"), stages).comparison
    assert comparison.arguments["titles"] == {"Ours": "Ours (random weights)"}


def test_agbd_files_feed_an_encoder(tmp_path):
    for seed, split in enumerate(["train", "val", "test"]):
        with h5py.File(tmp_path / f"AGBD-Lite-{split}.h5", "w") as file:
            write_samples(file, 20, seed)
    study = {"samples": "AGBD-Lite-*.h5", "protocols": ["given_split"], "heads": ["lp"]}
    stages = plan(tmp_path, encoders=[TINY], upernet=QUICK_DECODER, **study)
    scores = stages.metrics().query("region == 'all'")
    assert scores["features"].tolist() == ["agbd", LABEL]
    assert scores["n"].nunique() == 1 and scores["rmse"].notna().all()
    assert stages.galleries[0].result().imagery.shape[1:] == (25, 25, 3)


def test_the_disk_budget_holds_and_changes_no_result(tmp_path):
    models = []
    for disk_gb, stored_rows in [(1, range(120, 121)), (5e-4, range(10, 100)), (0, range(1))]:
        stages = plan_encoders(tmp_path, upernet=QUICK_DECODER | {"disk_gb": disk_gb})
        features = encoding(stages).result().features
        assert len(features) in stored_rows and features.nbytes <= disk_gb * 1e9
        models.append(stages.benchmarks[0].result().predictions["predicted"])
    assert_allclose(models[1], models[0], atol=0.05)
    assert_allclose(models[2], models[0], atol=0.05)


def test_an_interrupted_encoding_resumes(tmp_path, monkeypatch, encoded_patches):
    monkeypatch.setattr(stored, "ROWS_PER_WRITE", 16)

    def stop(title, fraction):
        if title.startswith("Encoding") and (fraction or 0) > 0.5:
            raise progress.Cancelled

    with progress.listening(stop), pytest.raises(progress.Cancelled):
        encoding(plan_encoders(tmp_path / "broken")).result()
    with next(tmp_path.rglob("features-*")).open("ab") as stream:
        stream.write(b"half a row")
    resumed = encoding(plan_encoders(tmp_path / "broken")).result()
    assert sum(encoded_patches) == 120
    unbroken = encoding(plan_encoders(tmp_path / "whole")).result()
    assert_array_equal(resumed.features, unbroken.features)


def test_the_test_samples_do_not_reach_the_decoder(tmp_path):
    image = made_up_image()
    table = footprints_in(image, 120)
    stages = plan_encoders(tmp_path / "true", image, table=table)
    tested = table.reset_index().merge(stages.benchmarks[0].result().predictions[["lon", "lat"]])
    assert len(tested) > 20
    table.loc[tested["index"], "agb"] = 900
    for row, column in tested[["pixel_row", "pixel_column"]].to_numpy():
        image[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3] = 9000
    spoilt = plan_encoders(tmp_path / "spoilt", image, table=table)
    assert same_weights(stages.model("upernet").result(), spoilt.model("upernet").result())


def test_a_map_gives_each_cell_its_middles_score_whatever_the_blocks(tmp_path, monkeypatch):
    image = made_up_image(64)
    image[20:30, 30:41] = np.nan
    table = footprints_in(made_up_image(64), 600)
    stages = plan_encoders(tmp_path, image, table=table, upernet=QUICK_DECODER | {"epochs": 1})
    model = stages.model("upernet").result()
    model.save(path := tmp_path / "model.safetensors")
    monkeypatch.setattr(inference, "BLOCK_PIXELS", 32)
    write_sentinel2(tmp_path / "reflectance.tif", image[..., ::-1] / 1e4, L2A_BANDS[::-1])
    predict_to_file(path, RasterSource(path=tmp_path / "reflectance.tif"), tmp_path / "agb.tif")
    agb = read_map(tmp_path / "agb.tif")
    assert_array_equal(np.isnan(agb), np.isnan(image[..., 0]))
    whole = EncoderPredictor(model, CPU)(model.description.standardise(image))[..., 0]
    assert_allclose(agb[~np.isnan(agb)], whole[~np.isnan(agb)], atol=0.02)

    tested = table.merge(stages.benchmarks[0].result().predictions, on=["lon", "lat"])
    middles = tested.query("pixel_row % 3 == 1 and pixel_column % 3 == 1")
    assert len(middles) > 10 and middles["predicted"].std() > 0.2
    mapped = agb[middles["pixel_row"], middles["pixel_column"]]
    assert_allclose(mapped, middles["predicted"], atol=0.02)

    layers = {"sentinel2": RasterSource(path=tmp_path / "s2.tif")}
    coarse = replace(model, description=replace(model.description, step=8))
    colours = activation_colours(coarse, layers)[1]
    assert_array_equal(colours[..., 3] == 0, np.isnan(agb))
    assert len(np.unique(colours.reshape(-1, 4), axis=0)) > 40


def test_train_and_predict_commands(tmp_path):
    plan_encoders(tmp_path)
    (study := tmp_path / "study.toml").write_text(
        """
        [biomass]
        samples = "samples.parquet"
        layers = { sentinel2 = "s2.tif" }
        encoders = ["CROMA", { name = "timm/test_resnet", weights = "random", input_pixels = 32 }]
        patch_pixels = 5
        splits = { block_degrees = 0.004, folds = 3 }
        upernet = { epochs = 1, width = 4, map_step_pixels = 12 }
        """
    )
    model, out = tmp_path / "model.safetensors", tmp_path / "agb.tif"
    words = ["train", study, "--head", "upernet", "--input", TINY["name"], "-o", model]
    trained = CliRunner().invoke(commands, map(str, words), catch_exceptions=False)
    assert f"Saved UPerNet on {LABEL}, fitted to 120 samples" in trained.output
    words = ["predict", model, tmp_path / "s2.tif", "-o", out]
    CliRunner().invoke(commands, map(str, words), catch_exceptions=False)
    assert 150 < read_map(out).mean() < 250
    with rasterio.open(out) as raster:
        assert raster.tags()["input"] == LABEL


def test_a_shared_model_finds_its_weights_beside_it(tmp_path):
    (theirs := tmp_path / "theirs").mkdir()
    save_file(timm.create_model("test_resnet").state_dict(), theirs / "own.safetensors")
    stages = plan_encoders(theirs, encoders=[TINY | {"weights": "own.safetensors"}])
    stages.model("upernet").result().save(model := tmp_path / "model.safetensors")
    assert b"theirs" not in model.read_bytes()
    write_sentinel2(tmp_path / "s2.tif", made_up_image(12))
    arguments = model, RasterSource(path=str(tmp_path / "s2.tif")), tmp_path / "agb.tif"
    with pytest.raises(InputError, match=r"put own\.safetensors beside the model"):
        predict_to_file(*arguments, cache=Cache(tmp_path / "cache"))
    (theirs / "own.safetensors").rename(tmp_path / "own.safetensors")
    [written] = predict_to_file(*arguments, cache=Cache(tmp_path / "cache"))
    assert 150 < read_map(written).mean() < 250


def test_a_file_of_format_2_still_predicts_what_it_did(resnet_file):
    model = load_model(FORMAT_2)
    patches = model.description.standardise(
        np.linspace(0, 3000, 900, dtype="f4").reshape(3, 5, 5, 12)
    )
    assert_allclose(
        EncoderPredictor(model, CPU).at_centres(patches), [199.875, 200.5, 199.461], atol=0.02
    )
    other = replace(model.description.encoder, sha256="0" * 64)
    with pytest.raises(InputError, match=r"needs the timm/resnet18\.a1_in1k weights with SHA-256"):
        EncoderPredictor(replace(model, description=replace(model.description, encoder=other)), CPU)


@needs_gpu
@pytest.mark.parametrize("name", ["timm/test_resnet", "timm/test_vit"])
@pytest.mark.parametrize("disk_gb", [1, 2e-4])
def test_cuda_agrees_with_the_cpu(tmp_path, monkeypatch, name, disk_gb):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    settings = {
        "encoders": [TINY | {"name": name, "input_pixels": 64}],
        "upernet": QUICK_DECODER | {"mixed_precision": False, "disk_gb": disk_gb, "epochs": 1},
    }
    cpu, cuda = (plan_encoders(tmp_path / one, device=one, **settings) for one in ("cpu", "cuda"))
    features = [encoding(one).result().features for one in (cuda, cpu)]
    assert_allclose(*features, atol=0.02)
    assert_allclose(
        *(one.benchmarks[0].result().predictions["predicted"] for one in (cuda, cpu)), atol=1
    )
    assert cuda.galleries[0].result().colours.shape == cpu.galleries[0].result().colours.shape
    model = cuda.model("upernet").result()
    values = model.description.standardise(made_up_image(24))
    maps = [EncoderPredictor(model, torch.device(one))(values) for one in ("cuda", "cpu")]
    assert_allclose(*maps, atol=0.05)
