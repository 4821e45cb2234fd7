"""The HTML report in a real browser, opened from a file."""

import time

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from reeval_cli.report.html import page
from tests.support.browser import chromium
from tests.support.records import HOSTILE, all_evidence, annotated_record, hostile_record, make_record

CSS = "css selector"


@pytest.fixture(scope="module")
def browser():
    with chromium() as session:
        yield session


@pytest.fixture
def report(browser, tmp_path):
    def open_report(record, text="Added the agent.", address=""):
        (path := tmp_path / "report.html").write_text(page(record, all_evidence(record, text), record["id"]))
        browser.get(path.as_uri() + address)

    yield open_report
    # A script error, or anything that the page's policy had to block, is logged.
    assert browser.get_log("browser") == []


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def wait_for(browser, attempt_id):
    WebDriverWait(browser, 30, 0.05).until(lambda _: attempt_id in "".join(texts(browser, "[open] .current header")))


def press(browser, *keys):
    ActionChains(browser).send_keys(*keys).perform()


def focused(browser):
    return browser.switch_to.active_element


def suite():
    record = make_record(
        {"plain": {"same": "PP", "won": "FF", "lost": "PP"}, "skill": {"same": "PP", "won": "PP", "lost": "FF"}}
    )
    record["evals"][0]["arms"][1]["lift"] |= {"fixed": ["won"], "broken": ["lost"]}
    return record


def test_the_page_plots_intervals_and_puts_flips_first(browser, report):
    report(suite())
    assert [text.split() for text in texts(browser, ".grid tbody th")] == [
        ["lost", "broke"],
        ["won", "fixed"],
        ["same"],
    ]
    *rates, lift = browser.find_elements(CSS, ".plot .span")
    assert len(rates) == 2 and (lift.get_dom_attribute("x1"), lift.get_dom_attribute("x2")) == ("65.5%", "100.0%")
    assert "$0.0100" in browser.find_element(CSS, ".pair").text
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_an_attempt_shows_its_undecided_checks_and_what_reached_the_model(browser, report):
    record = annotated_record()
    report(record, address=f"#{record['attempts'][1]['id']}")
    wait_for(browser, record["attempts"][1]["id"])
    assert texts(browser, ".current .check .pill") == ["undecided"]
    assert "skill greet: offered, not loaded" in texts(browser, ".current pre")


def test_one_click_shows_the_failure_beside_its_baseline(browser, report):
    report(record := suite())
    browser.find_element(CSS, "#first-failure").click()
    wait_for(browser, record["evals"][0]["failures"][0]["attempt"])
    baseline, variant = browser.find_elements(CSS, "article")
    assert baseline.rect["y"] == variant.rect["y"] and baseline.rect["x"] < variant.rect["x"]
    assert "baseline" in baseline.text and "hand-written loop" not in baseline.text
    for part in ("while (true)", "hand-written loop", "1 test failed", "file in a failed check"):
        assert part in variant.text
    for part in ("+Added the agent.", "registry.acme.test", "added 12 packages"):
        assert part in variant.get_attribute("textContent")
    Select(baseline.find_element(CSS, "select")).select_by_value("")
    WebDriverWait(browser, 30, 0.05).until(lambda _: len(texts(browser, "article")) == 1)


def test_the_keyboard_alone_reaches_a_clue_and_the_next_failure(browser, report):
    report(record := suite())
    ids = {(each["cell"].split("/")[1], each["case"], each["run"]): each["id"] for each in record["attempts"]}
    for _ in range(12):
        press(browser, Keys.TAB)
        if "mark" in focused(browser).get_attribute("class"):
            break
    press(browser, Keys.DOWN, Keys.UP, Keys.RIGHT, Keys.RIGHT, Keys.ENTER)
    wait_for(browser, ids["skill", "lost", 1])
    press(browser, "e")
    assert "src/agent.ts" in focused(browser).text
    press(browser, "j")
    wait_for(browser, ids["skill", "lost", 2])
    press(browser, Keys.ESCAPE)
    WebDriverWait(browser, 30, 0.05).until(
        lambda _: focused(browser).get_dom_attribute("href") == "#" + ids["skill", "lost", 2]
    )
    press(browser, Keys.ENTER)
    wait_for(browser, ids["skill", "lost", 2])


def test_an_agents_html_and_script_stay_text(browser, report):
    record = hostile_record()
    failed = record["attempts"][1]["id"]
    report(record, HOSTILE + "<!--<script>", f"#{failed}")
    wait_for(browser, failed)
    assert browser.execute_script("return [window.owned, document.images.length, document.scripts.length]") == [
        None,
        0,
        2,
    ]
    for selector in ("h1", ".grid", ".failure", ".current .text", ".current .diff", ".current .check"):
        assert "</script><script>window.owned=1</script>" in texts(browser, selector)[0]


def test_an_attempt_without_evidence_gives_its_reason(browser, report):
    record = make_record({"a": "E"})
    report(record, address="#" + record["attempts"][0]["id"])
    wait_for(browser, record["attempts"][0]["id"])
    assert texts(browser, "article .alert") == ["the image cannot be pulled"]


def test_the_theme_follows_the_system_and_the_button_flips_it(browser, report):
    def brightness():
        return int(browser.execute_script("return getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"))

    report(suite())
    assert brightness() > 200
    browser.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    )
    assert brightness() < 50
    browser.find_element(CSS, "#theme").click()
    assert brightness() > 200
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})


def test_2000_attempts_stay_usable(browser, report):
    record = make_record({arm: {f"case-{n}": "PF" for n in range(500)} for arm in ("plain", "skill")})
    report(record, "a long line of output\n" * 500)
    assert len(texts(browser, ".mark")) == 2000
    began = time.monotonic()
    browser.find_element(CSS, "input").send_keys("case-499")
    *_, last = marks = browser.find_elements(CSS, "tr:not([hidden]) .mark")
    last.click()
    wait_for(browser, record["attempts"][-1]["id"])
    assert len(marks) == 4 and time.monotonic() - began < 15
    assert "characters left out" in texts(browser, ".current .text")[0]
