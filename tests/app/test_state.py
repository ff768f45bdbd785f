import os
import threading

import pytest

from analysis import progress
from analysis.errors import InputError
from app.state import Job, Library

STUDY = 'title = "{}"\n[biomes]\nembeddings = "tiles.csv"\nmap = "map.geojson"\n'


@pytest.fixture
def study(tmp_path):
    folder = tmp_path / "edge"
    folder.mkdir()
    for name in ("tiles.csv", "map.geojson"):
        (folder / name).write_text("first")
    (folder / "study.toml").write_text(STUDY.format("Edge"))
    return folder


def test_a_second_caller_joins_running_work_and_can_cancel_it():
    started = threading.Event()

    def work():
        with progress.step("Counting"):
            progress.report(0.25)
            started.set()
            while not threading.Event().wait(0.01):
                progress.check()

    job = Job.start(work)
    assert started.wait(30)
    assert (job.title, job.fraction) == ("Counting", 0.25)
    assert Job.start(work) is job
    job.cancel()
    assert isinstance(job.outcome.exception(30), progress.Cancelled)
    again = Job.start(work)
    assert again is not job
    again.cancel()


def test_studies_of_one_name_get_keys_of_their_own(study, tmp_path):
    (tmp_path / "edge.toml").write_text(STUDY.format("Other"))
    (tmp_path / "brazil.toml").write_text(STUDY.format("Not the example"))
    library = Library()
    paths = [study, study / "study.toml", tmp_path / "edge.toml", tmp_path / "brazil.toml"]
    assert [library.add(str(path)) for path in paths] == ["edge", "edge", "edge-2", "brazil-2"]
    with pytest.raises(InputError, match=r"nowhere\.toml"):
        library.add(str(tmp_path / "nowhere.toml"))


def test_one_pipeline_is_shared_until_the_study_or_an_input_changes(study):
    library = Library()
    entry = library.entries[library.add(str(study))]
    first = entry.pipeline()
    assert entry.pipeline() is first

    (study / "tiles.csv").write_text("second")
    os.utime(study / "tiles.csv", (0, 0))
    second = entry.pipeline()
    assert second is not first

    (study / "study.toml").write_text(STUDY.format("Renamed"))
    assert entry.pipeline().study.title == entry.study.title == "Renamed"
