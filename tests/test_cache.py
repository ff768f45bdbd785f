import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely

from analysis import InputError
from analysis.cache import Cache, NotComputed, keys
from analysis.files import SCRATCH, locked
from analysis.io.source import Source
from analysis.spatial.tiles import Tiles


def read(source):
    return source.files()[0].read_text()


def repeat(text, times, device="cpu"):
    return {"text": text * times, "lengths": np.full(1000, len(text))}


def plan(folder, times=2, device="cpu"):
    cache = Cache(folder / "cache")
    text = cache.stage("read", read, source=Source(path="in*.shp", folder=folder))
    return cache.stage("repeat", repeat, text=text, times=times, device=device)


def computed(stage):
    stage.result()
    return stage.cache.computed


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "odd [name]"
    folder.mkdir()
    (folder / "input.shp").write_text("ab")
    assert computed(plan(folder)) == ["read", "repeat"]
    return folder


def test_only_what_a_change_reaches_is_computed_again(folder):
    assert computed(plan(folder)) == []
    assert computed(plan(folder, device="cuda")) == []
    assert computed(plan(folder, times=3)) == ["repeat"]


def test_an_edit_is_seen_even_if_size_and_date_stay(folder, monkeypatch):
    monkeypatch.setattr(keys, "SETTLED_AFTER_S", -1)  # remember checksums at once
    before = plan(folder)
    before.result()
    edited = folder / "edited"
    edited.write_text("cd")
    subprocess.run(["touch", "-r", folder / "input.shp", edited], check=True)
    edited.replace(folder / "input.shp")
    assert before.arguments["text"].is_stale()
    assert plan(folder).result()["text"] == "cdcd"


def test_a_side_file_is_part_of_the_input(folder):
    (folder / "input.prj").write_text("another projection")
    assert computed(plan(folder)) == ["read", "repeat"]


def test_a_mosaics_members_are_part_of_the_input(tmp_path):
    (tmp_path / "a.tif").touch()
    links = "<SourceFilename>a.tif</SourceFilename><SourceFilename>m.vrt</SourceFilename>"
    (tmp_path / "m.vrt").write_text(f"<VRTDataset>{links}</VRTDataset>")
    files = Source(path="m.vrt", folder=tmp_path).content_files()
    assert {path.name for path in files} == {"m.vrt", "a.tif"}


def test_a_change_in_imported_code_changes_the_key(tmp_path, monkeypatch):
    (tmp_path / "analysis").mkdir()
    (tmp_path / "analysis/outer.py").write_text("def f():\n    from analysis.inner import g")
    monkeypatch.setattr(keys, "PACKAGE_PARENT", tmp_path)
    monkeypatch.setattr(keys, "_read_module", keys._read_module.__wrapped__)
    versions = []
    for name, source in [("inner", "g = 1"), ("unrelated", "h = 1"), ("inner", "g = 2")]:
        (tmp_path / f"analysis/{name}.py").write_text(source)
        versions.append(keys.code_version.__wrapped__("analysis.outer"))
    assert versions[0] == versions[1] != versions[2]


@pytest.mark.parametrize("name", ["part-0.npy", "manifest.json"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"abab", b"baba").replace(b"\x02\x00", b"\x03\x00"),
        lambda data: b"",
    ],
)
def test_a_damaged_entry_is_computed_again(folder, name, damage):
    path = plan(folder).folder / name
    path.write_bytes(damage(path.read_bytes()))
    stage = plan(folder)
    assert computed(stage) == ["repeat"]
    assert stage.result()["text"] == "abab" and (stage.result()["lengths"] == 2).all()


def test_an_input_edited_during_a_run_is_never_stored(folder):
    (folder / "input.shp").write_text("cd")
    stage = plan(folder)
    assert stage.key
    (folder / "input.shp").write_text("ef")
    with pytest.raises(InputError, match="changed"):
        stage.result()
    (folder / "input.shp").write_text("cd")
    assert plan(folder).result()["text"] == "cdcd"


def test_an_interrupted_stage_finds_its_own_files_again(tmp_path):
    def two_halves(folder):
        if not (folder / "half").exists():
            (folder / "half").write_text("first")
            raise KeyboardInterrupt
        return folder / "half"

    with pytest.raises(KeyboardInterrupt):
        Cache(tmp_path).stage("work", two_halves).result()
    stage = Cache(tmp_path).stage("work", two_halves)
    assert not stage.is_cached()
    assert stage.result().read_text() == "first"


def test_processes_that_share_a_cache_compute_once(tmp_path):
    program = f"""
import time
from pathlib import Path
from analysis.cache import Cache
def slow():
    time.sleep(0.5)
    return 7
cache = Cache(Path({str(tmp_path)!r}))
print(cache.stage("slow", slow).result(), len(cache.computed))
"""
    with ThreadPoolExecutor() as pool:
        outputs = pool.map(subprocess.check_output, [[sys.executable, "-c", program]] * 3)
    assert sorted(output.split() for output in outputs) == [[b"7", b"0"]] * 2 + [[b"7", b"1"]]


def test_results_come_back_as_they_were(tmp_path):
    tiles = Tiles.from_polygons(shapely.buffer(shapely.points([[0, 0], [3, 3]]), 1))
    frame = pd.DataFrame({"name": ["007", "NA"], "row": pd.array([1, None], "Int64")})

    def mixed():
        return {1: (tiles, frame), "more": [None, np.float32(1.5), np.empty((0, 3))]}

    result = Cache(tmp_path).stage("mixed", mixed).result()
    assert list(result[1][0].shapes()) == list(tiles.shapes())
    pd.testing.assert_frame_equal(result[1][1], frame)
    assert result["more"][:2] == [None, 1.5] and result["more"][2].shape == (0, 3)


def test_clearing_spares_whatever_else_is_in_the_folder(folder):
    cache = plan(folder).cache
    own = Path(cache.folder, "results", "model.safetensors")
    own.parent.mkdir()
    own.write_text("mine")
    cache.clear()
    assert cache.size_bytes() == 0 and own.read_text() == "mine"


def test_renaming_an_inputs_folder_counts_but_moving_the_study_does_not(tmp_path):
    def key(study):
        return Cache(tmp_path).stage("read", read, source=Source(path="*/a", folder=study)).key

    (tmp_path / "one/2019").mkdir(parents=True)
    (tmp_path / "one/2019/a").touch()
    before = key(tmp_path / "one")
    moved = (tmp_path / "one").rename(tmp_path / "two")
    assert key(moved) == before
    (moved / "2019").rename(moved / "2020")
    assert key(moved) != before


def test_who_may_not_compute_still_reads(folder):
    for times, outcome in [(2, nullcontext()), (3, pytest.raises(NotComputed))]:
        stage = plan(folder, times)
        stage.cache.may_compute = lambda: False
        with outcome:
            assert stage.result()["text"] == "abab"
    assert not plan(folder, 3).is_cached()


def test_interrupted_work_that_nobody_resumes_goes_in_the_end(folder):
    old, running, recent = (plan(folder).cache.results / f"{name}.unfinished" for name in "abc")
    for unfinished in (old, running, recent):
        unfinished.mkdir()
    for unfinished in (old, running):
        os.utime(unfinished, (0, 0))
    with locked(running.with_suffix(".lock")):
        plan(folder, times=3).result()
    assert [path.exists() for path in (old, running, recent)] == [False, True, True]


def test_scratch_of_a_killed_run_goes_even_if_no_checksum_is_written(tmp_path):
    (left := tmp_path / "memos" / f"{SCRATCH}0").mkdir(parents=True)
    (path := tmp_path / "new.txt").write_text("too new for a memo")
    keys.file_checksum(path, left.parent)
    assert not list(left.parent.iterdir())
