import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import progress
from analysis.errors import InputError
from analysis.fetch.remote import Remote, list_bucket, look_up
from analysis.fetch.transfer import Job, remaining_bytes, run_jobs

CONTENT = np.random.default_rng(0).bytes(400_000)
HERE, FILE = Path(), Path("file")


@pytest.fixture
def remote(host):
    host.files["file"] = CONTENT
    return look_up(f"{host.address}/file")


def test_cuts_and_errors_cost_no_byte_twice(host, remote):
    host.faults["file"] = ["cut", 503, "silent", 429, *["cut"] * 6]
    run_jobs([Job(FILE, [remote.whole()])], HERE)
    assert FILE.read_bytes() == CONTENT
    assert host.sent_bytes() == len(CONTENT)


def test_a_failed_download_is_not_kept_as_whole_and_resumes(host, remote):
    jobs = [Job(FILE, remote.pieces([(100, 1100), (5000, 9000), (20_000, 21_000)]))]
    host.faults["file"] = [None, "cut", *[500] * 5]
    with pytest.raises(InputError, match=r"could not be downloaded \(the server answered 500"):
        run_jobs(jobs, HERE)
    assert not FILE.exists()
    assert remaining_bytes(jobs, HERE) == 3000
    run_jobs(jobs, HERE)
    assert FILE.read_bytes() == CONTENT[100:1100] + CONTENT[5000:9000] + CONTENT[20_000:21_000]
    assert host.sent_bytes() == 6000
    assert not list(HERE.rglob("*.part"))


def test_a_refusal_is_not_tried_again(host, remote):
    host.faults["file"] = [403, 403]
    with pytest.raises(InputError, match="answered 403"):
        run_jobs([Job(FILE, [remote.whole()])], HERE)
    assert host.faults["file"] == [403]


def test_two_versions_are_never_spliced(host, remote):
    host.faults["file"] = ["cut", 403]
    with pytest.raises(InputError):
        run_jobs([Job(FILE, [remote.whole()])], HERE)
    host.files["file"] = CONTENT[::-1]
    with pytest.raises(InputError, match="has changed on the server"):
        run_jobs([Job(FILE, [remote.whole()])], HERE)
    run_jobs([Job(FILE, [look_up(remote.address).whole()])], HERE)
    assert FILE.read_bytes() == CONTENT[::-1]


def test_a_server_without_ranges_serves_whole_files_only(host, remote):
    host.faults["file"] = ["cut", "whole", "whole"]
    run_jobs([Job(FILE, [remote.whole()])], HERE)
    assert FILE.read_bytes() == CONTENT
    with pytest.raises(InputError, match="does not send parts"):
        run_jobs([Job(Path("window"), remote.pieces([(5, 9)]))], HERE)


def test_another_file_of_that_name_is_left_alone(host, remote):
    FILE.write_text("mine")
    with pytest.raises(InputError, match="file is not the published file"):
        run_jobs([Job(FILE, [remote.whole()])], HERE)
    assert (FILE.read_text(), host.sent) == ("mine", [])


def test_two_runs_into_one_folder_download_once(host, remote):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: run_jobs([Job(FILE, [remote.whole()])], HERE), range(2)))
    assert (FILE.read_bytes(), host.sent_bytes()) == (CONTENT, len(CONTENT))


def test_only_parts_that_may_yet_be_resumed_are_kept(host, remote):
    done, old, resumed, recent = jobs = [Job(Path(name), [remote.whole()]) for name in "abcd"]
    run_jobs([done], HERE)
    for job in jobs:
        job.part(HERE).write_bytes(CONTENT[:1000])
    for job in (old, resumed):
        os.utime(job.part(HERE), (0, 0))
    run_jobs([done, resumed], HERE)
    assert list(HERE.rglob("*.part")) == [recent.part(HERE)]
    assert host.sent_bytes() == 2 * len(CONTENT) - 1000


def test_progress_rises_and_can_cancel(remote):
    jobs, seen = [Job(Path(f"{number}"), [remote.whole()]) for number in range(30)], []

    def listener(title, fraction):
        seen.append(fraction)
        if fraction > 0.3:
            raise progress.Cancelled

    with progress.listening(listener), pytest.raises(progress.Cancelled):
        run_jobs(jobs, HERE)
    assert seen == sorted(seen)
    assert {job.path.read_bytes() for job in jobs if job.path.exists()} <= {CONTENT}
    assert 0 < remaining_bytes(jobs, HERE) < 0.7 * 30 * len(CONTENT)


def test_listings_are_paged_and_retried(host):
    host.files = {f"a/{number} &#?": b"x" * number for number in range(1, 6)} | {"b/1": b""}
    host.faults["listing"] = [None, 503, "cut"]
    found = list_bucket(host.address, "a/")
    assert [remote.size_bytes for remote in found.values()] == [1, 2, 3, 4, 5]
    assert look_up(found["3 &#?"].address) == found["3 &#?"]
    host.faults["listing"] = ["other"]
    with pytest.raises(InputError, match="no S3 listing"):
        list_bucket(host.address, "a/")


@given(st.lists(st.tuples(st.integers(0, 90), st.integers(1, 9))), st.integers(0, 5))
def test_pieces_hold_each_wanted_byte_once(spans, gap):
    pieces = Remote("", 100).pieces([(start, start + size) for start, size in spans], gap)
    held = [byte for piece in pieces for byte in range(piece.start, piece.stop)]
    wanted = {start + offset for start, size in spans for offset in range(size)}
    assert held == sorted(set(held))
    assert wanted <= set(held) <= {byte + extra for byte in wanted for extra in range(gap + 1)}
