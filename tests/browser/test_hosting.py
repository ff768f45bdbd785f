import json
import shutil

import requests
from playwright.sync_api import expect

from analysis.cache import Cache
from analysis.pipeline import open_study
from tests.browser.driver import Tab, free_port
from tests.browser.servers import running
from tests.fetch.host import hosting

PASSWORD = "correct horse battery"


def log_in(page, password):
    page.get_by_label("Name").fill("ana")
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Log in").click()


def test_a_hosted_dashboard_is_read_only_until_one_logs_in(
    browser, write_gradient, tmp_path, monkeypatch
):
    monkeypatch.setenv("ECOTONE_HOME", str(home := tmp_path / "home"))
    monkeypatch.setenv("ECOTONE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.2")
    (private := home / "studies" / "private").mkdir(parents=True)
    study = write_gradient(private)
    study.write_text('title = "Private"' + study.read_text().partition("plots =")[0])
    offered = shutil.copytree(private, tmp_path / "offered") / "study.toml"
    offered.write_text(offered.read_text().replace("Private", "Offered"))
    open_study(offered).biomes.biome_map.result()  # all but the drawing
    (users := tmp_path / "users.json").write_text(json.dumps({"ana": PASSWORD}))
    port = free_port()
    options = ["--address", "127.0.0.2", "--public-url", f"http://127.0.0.2:{port}/maps/"]

    with (
        (tmp_path / "log").open("w") as log,
        running(offered, "--port", port, *options, "--users", users, stderr=log) as (_, server),
    ):
        guest, user = Tab(browser, server), Tab(browser, server)
        guest.open("private", wait=False)
        expect(guest.page.get_by_role("alert")).to_contain_text("No study called")
        expect(guest.page.locator(".study-card h2")).to_have_text(["Offered"])
        expect(guest.page.get_by_role("button", name="Start a study")).to_have_count(0)
        stored = sorted(Cache().results.glob("*-*"))
        guest.page.get_by_role("button", name="Open").click()
        expect(guest.page.get_by_role("alert")).to_contain_text("has not been computed")
        assert sorted(Cache().results.glob("*-*")) == stored

        user.page.goto(f"{server}/login")
        log_in(user.page, "wrong")
        expect(user.page.get_by_role("alert")).to_contain_text("wrong")
        user.page.goto(f"{server}/login?next=/maps/?study=offered")
        log_in(user.page, PASSWORD)
        assert "tiles" in user.finding()
        guest.page.reload()
        guest.image("biome-map")

        user.page.get_by_role("link", name="Ecotone").click()
        card = user.page.locator(".study-card").filter(has_text="Private")
        card.get_by_role("button", name="Remove").click()
        assert study.exists()
        card.get_by_role("button", name="Remove study").click()
        expect(card).to_be_hidden()
        assert (home / "removed" / "private" / "tiles.csv").exists() and not private.exists()

        # Even the right address takes no file from anyone who is not logged in.
        user.page.get_by_role("button", name="Start a study").click()
        user.page.get_by_text("What to bring").wait_for()
        find = "[...Bokeh.documents[0].all_models].find(one => one.hint && one.address).address"
        upload = f"{server}/{user.until(find)}?name=a.csv"
        assert guest.page.request.put(upload, data="a").status == 403
        assert user.page.request.put(upload, data="a").status == 200
        user.page.request.get(f"{server}/logout")
        assert user.page.request.put(upload, data="a").status == 403
        assert requests.get(f"{server}/", headers={"Host": "other.test"}).status_code == 403
        for tab in (guest, user):
            tab.page.context.close()
    assert guest.problems + user.problems == []
    assert PASSWORD not in (tmp_path / "log").read_text()


def test_a_page_of_another_origin_can_neither_read_nor_upload(server, browser):
    page = browser.new_page()
    page.goto(f"{server}/assets/mark.svg")
    token = page.request.get(server).text().partition('"token":"')[2].partition('"')[0]
    attempts = """async ([server, token]) => {
        const allowed = (request) => request.then(() => true, () => false)
        const socket = new WebSocket(`${server.replace("http", "ws")}/ws`, ["bokeh", token])
        return Promise.all([
            allowed(new Promise((open, fail) => { socket.onopen = open; socket.onerror = fail })),
            allowed(fetch(server)),
            allowed(fetch(`${server}/upload/any?name=a.csv`, {method: "PUT", body: "a"})),
        ])
    }"""
    assert page.evaluate(attempts, [server, token]) == [True] * 3
    with hosting() as other:
        other.files["page"] = b"<html></html>"
        page.goto(f"{other.address}/page")
        assert page.evaluate(attempts, [server, token]) == [False] * 3
        assert page.request.get(f"{server}/?bokeh-absolute-url={other.address}").status == 403
    page.close()
