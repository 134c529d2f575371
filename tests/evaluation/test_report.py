"""The report, in headless Chromium."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.helpers import run_stages, tiny
from tests.servers import program

NAME = "<img src=x onerror=alert(1)> & {{ 1 }} é"


@pytest.fixture(scope="module")
def reports(trained, tmp_path_factory):
    folder = shutil.copytree(trained, tmp_path_factory.mktemp("report") / "w")
    for path in list((folder / "data").rglob("*.png")):
        path.rename(path.with_name(f"{NAME} {path.name}"))
    run_stages(folder, tiny(), last="split")
    return run_stages(folder, tiny(), "evaluate") / "reports"


@pytest.fixture(scope="module")
def page(reports, tmp_path_factory):
    alone = shutil.copy(reports / "index.html", tmp_path_factory.mktemp("alone"))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page = browser.new_context(offline=True).new_page()
        page.events = []
        for event in ("request", "dialog", "pageerror"):
            page.on(event, lambda what: page.events.append(getattr(what, "url", what)))
        page.goto(f"file://{alone}")
        yield page


def test_it_works_alone_and_offline_and_every_picture_loads(page):
    assert [event for event in page.events if not str(event).startswith("data:")] == [page.url]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    pictures = page.evaluate("""() => {
        const counts = {};
        let section;
        for (const element of document.querySelectorAll('h2, img'))
            element.id ? section = element.id : counts[section] = (counts[section] ?? 0) + 1;
        return counts;
    }""")
    assert pictures == {"examples": 9, "curves": 2, "pseudo-labels": 12, "bridge": 24, "branches": 6}


def test_it_shows_the_measured_figures_and_names_as_text(page, reports):
    text, summary = page.inner_text("body"), json.loads((reports / "evaluation/summary.json").read_text())
    for scores in json.loads((reports / "metrics.json").read_text()).values():
        assert f"{scores['psnr']:.2f}" in text and f"{scores['ssim']:.3f}" in text
    assert f"{summary['ceiling']['detail_transfer']:.2f} dB" in text and "model_hash" in text
    assert summary["ceiling"]["detail_transfer"] > summary["images"].popitem()[1]["input"]["psnr"] + 10
    assert text.count(NAME) == 3 + 6


def test_a_slider_follows_the_mouse_and_the_keys(page):
    slider = page.locator(".slider").first

    def hidden():
        return slider.locator("img").last.evaluate("image => getComputedStyle(image).clipPath")

    assert "50%" in hidden()
    slider.click(position={"x": 1, "y": 20})
    assert "100%" in hidden()
    page.keyboard.press("ArrowRight")
    assert "99%" in hidden()


@pytest.mark.parametrize("width", [360, 1280])
def test_nothing_overflows(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
