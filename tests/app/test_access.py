import json
import threading
from types import SimpleNamespace

import panel as pn
import pytest
from bokeh.document import Document

from analysis import progress
from analysis.errors import InputError
from app import access
from app.inbox import Inbox
from app.site import Site, read_passwords
from app.state import Job, Library
from app.views.pending import Pending


@pytest.fixture
def guest(monkeypatch):
    monkeypatch.setattr(access, "users", {"ana"})


def text_of(pending):
    return " ".join(pane.object for pane in pending.layout.select(pn.pane.HTML))


def test_only_the_defaults_let_everyone_change_things():
    assert not Site(5006).is_hosted and not Site(5006, "localhost").is_hosted
    assert Site(5006, "127.0.0.2").is_hosted
    assert Site(5006, passwords={"ana": "x"}).is_hosted
    proxied = Site(5006, public_url="https://Maps.example.org:443/a/b")
    assert proxied.is_hosted and proxied.prefix == "/a/b"
    assert "maps.example.org:80" in proxied.origins
    for options in [{"address": "0.0.0.0"}, {"public_url": "maps.example.org"}]:
        with pytest.raises(InputError, match="--public-url"):
            Site(5006, **options)


@pytest.mark.parametrize(
    "content",
    ["hunter2", '"hunter2"', "{}", '{"ana": "hunter2"}', json.dumps({"guest": "hunter2" * 2})],
)
def test_a_bad_users_file_is_refused_without_quoting_a_password(tmp_path, content):
    (tmp_path / "users.json").write_text(content)
    for path in (tmp_path / "users.json", tmp_path / "hunter2"):
        with pytest.raises(InputError) as refusal:
            read_passwords(path)
        assert "hunter2" not in str(refusal.value).replace(str(tmp_path), "")


def test_a_guest_is_refused_behind_the_buttons_too(guest, monkeypatch):
    monkeypatch.setattr("app.state.fetch_example", lambda *arguments: pytest.fail("downloaded"))
    library = Library()
    download = library.entries["brazil"].download
    for attempt in (Inbox, download, lambda: library.add("a.toml"), lambda: library.remove("a")):
        with pytest.raises(access.ReadOnly):
            attempt()
    stage = library.cache.stage("Working", lambda: pytest.fail("computed"))
    assert "has not been computed" in text_of(Pending([stage], str))


@pytest.mark.parametrize(
    ("fault", "is_shown"),
    [
        ("a.csv: no such file in /srv/my data.", False),
        ("[Errno 2] No such file: 'C:\\\\data'", False),
        ("The area holds no tile of over 10 Mg/ha.", True),
    ],
)
def test_a_guest_is_never_told_a_path(guest, fault, is_shown):
    def fail():
        raise InputError(fault)

    assert ("log tells" not in text_of(Pending([fail], str))) == is_shown


def test_cancel_stops_work_only_when_no_other_open_tab_waits():
    def work():
        while not threading.Event().wait(0.01):
            progress.check()

    def waiting_tab(connections):
        document = Document()
        context = SimpleNamespace(session=SimpleNamespace(connection_count=connections))
        document._session_context = lambda: context
        pending = Pending([], lambda: None)
        pending._document, pending._steps = document, [work]
        pending._advance()
        return pending

    first, second, closed = map(waiting_tab, (1, 1, 0))
    job = Job.start(work)
    first.cancel()
    first._advance()
    assert "Cancelled" in text_of(first)
    with pytest.raises(TimeoutError):
        job.outcome.exception(0.1)
    second.cancel()
    assert isinstance(job.outcome.exception(30), progress.Cancelled)
    assert closed._document in job.waiting
