"""The playground as its user meets it: the command, and the page in Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.showing import CHROMIUM, playground

pytestmark = pytest.mark.skipif(
    not CHROMIUM, reason="no chromium on PATH; on Debian, run `apt-get install chromium`"
)


@pytest.fixture(scope="module")
def address():
    with playground() as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, address):
    """It must raise no error, and ask nothing of any other address."""
    options = {"viewport": {"width": 1366, "height": 800}, "has_touch": True}
    with browser.new_context(
        permissions=["clipboard-read", "clipboard-write"], **options
    ) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(120_000)  # the solver may have to be compiled
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "status of 400" in line.text or faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
        page.goto(address)
        yield page
    assert not faults


def figures(page):
    page.wait_for_selector("body[aria-busy=false]")
    return dict(zip(*(page.locator(tag).all_inner_texts() for tag in ("dt", "dd")), strict=True))


def press(page, name):
    figures(page)
    page.get_by_role("button", name=name, exact=True).click()
    return figures(page)


def at(page, x1, x2):
    """Where a place in the eight points' plane is on the screen."""
    figures(page)
    box = page.locator("#board").bounding_box()
    return box["x"] + (x1 + 2) / 9 * box["width"], box["y"] + (4.5 - x2) / 9 * box["height"]


def width(page):
    return float(figures(page)["margin width"])


def test_it_opens_on_the_eight_points(page):
    shown = figures(page)
    assert [shown[name] for name in ("w", "b", "primal", "dual")] == [
        "(1, 0)",
        "\N{MINUS SIGN}2",
        "0.5",
        "0.5",
    ]
    expect(page.locator("#labels text")).to_contain_text(["0.25", "0.25", "0.5"])
    boundary = page.locator("#boundary").bounding_box()
    assert boundary["x"] + boundary["width"] / 2 == pytest.approx(at(page, 2, 0)[0], abs=1)


def test_click_to_add_and_each_way_to_delete(page):
    page.mouse.click(*at(page, 2, 0))
    assert width(page) == pytest.approx(1, abs=0.03)
    page.mouse.click(*at(page, 2, 0), button="right")
    assert width(page) == 2
    page.get_by_label("as validation").check()
    page.mouse.click(*at(page, 0, 3))
    assert (figures(page)["validation accuracy"], width(page)) == ("0% (0/1)", 2)
    page.get_by_label("Delete").check()
    page.mouse.click(*at(page, 1, 0))
    assert width(page) == 3
    page.press("#board", "Space")
    page.press("#board", "Delete")
    expect(page.locator(".point")).to_have_count(7)
    assert press(page, "Clear") == {}
    expect(page.locator("#verdict")).to_have_text("Add a training point of each class.")


def test_the_margin_follows_a_drag_and_back_undoes_it(page):
    page.mouse.move(*at(page, 1, 0))
    page.mouse.down()
    page.mouse.move(*at(page, 2, 0), steps=8)
    assert width(page) == pytest.approx(1, abs=0.03)
    page.mouse.move(*at(page, 2.5, 0), steps=8)
    page.mouse.up()
    assert width(page) == pytest.approx(0.5, abs=0.03)
    expect(page.locator(".point")).to_have_count(8)
    page.go_back()
    assert width(page) == 2


def test_the_nearest_point_is_the_one_that_is_taken(page):
    press(page, "Two rings")
    for row in range(6):
        box = page.locator(".point .mark").nth(row).bounding_box()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        expect(page.locator("#reading")).to_contain_text(f"Row {row} ")


def test_the_keyboard_adds_and_moves_a_point(page):
    figures(page)
    page.press("#board", "Enter")
    assert width(page) == 1.5
    page.press("#board", "ArrowLeft")
    assert width(page) == 1.4
    expect(page.locator("#reading")).to_contain_text("Row 8 (2.4, 0)")


def test_controls_that_are_pressed_before_an_answer_do_no_harm(page):
    press(page, "Overlapping blobs")
    controls = ["#forward", "[value=hard]", "#play"]
    page.evaluate("all => all.forEach((each) => document.querySelector(each).click())", controls)
    expect(page.locator("#verdict")).to_contain_text("No hard margin")
    expect(page.locator("#play")).to_have_text("Play")
    assert press(page, "Eight points")["margin width"] == "2"


def test_boxes_show_the_values_in_use(page):
    press(page, "Two rings")
    page.locator("#C").fill("0")
    page.get_by_label("Poly").check()
    page.get_by_label("Hard").check()
    assert figures(page) == {}
    expect(page.locator("#C")).to_have_value("1")
    expect(page.locator("#gamma")).to_have_value("1.977")


def test_an_infinite_gap_is_charted_as_such(page):
    press(page, "Moons")
    page.get_by_label("Hard").check()
    assert press(page, "Step")["duality gap"] == "∞"
    expect(page.locator("#trace")).to_contain_text("∞")
    press(page, "End")
    expect(page.locator("#narration")).to_contain_text("SMO is slow here")


def test_an_address_with_far_points_brings_them_into_view(page, address):
    figures(page)
    page.goto(f"{address}#points=100,100,p;100,200,n")
    expect(page.locator(".point")).to_have_count(2)
    assert width(page) == 100
    for point in page.locator(".point").all():
        expect(point).to_be_in_viewport()


def test_sliders_and_boxes_set_the_model(page):
    assert press(page, "Overlapping blobs")["margin width"] == "1.612"
    page.locator("#C-slider").fill("-1")
    assert figures(page)["support vectors"] == "0 free, 12 at C"
    expect(page.locator("#C")).to_have_value("0.1")
    expect(page.locator("#links .slack")).to_have_count(12)
    page.locator("#C").fill("1")
    page.locator("#C").press("Enter")
    assert width(page) == 1.923
    page.get_by_label("0/1").check()
    assert figures(page)["objective"] == "3.79236"
    expect(page.locator(".point.given-up")).to_have_count(3)
    press(page, "Two rings")
    page.get_by_label("Poly").check()
    expect(page.locator("#degree-slider")).to_be_visible()
    figures(page)
    page.locator("#degree-slider").press("ArrowRight")
    assert figures(page)["validation accuracy"] == "90% (9/10)"
    page.locator("#gamma-slider").click(position={"x": 5, "y": 12})
    expect(page.locator("#scale")).not_to_be_checked()
    assert width(page) > 100


def test_stepping_closes_the_gap(page):
    assert press(page, "Step")["support vectors"] == "0"
    gap = press(page, "Step")["duality gap"]
    expect(page.locator(".point.moved")).to_have_count(2)
    expect(page.locator("#narration")).to_contain_text("Step 1 of")
    assert press(page, "Step")["duality gap"] == "∞"  # this step puts a point on the wrong side
    assert float(press(page, "Step")["duality gap"]) < float(gap)
    page.reload()
    press(page, "Prev")
    assert press(page, "Prev")["duality gap"] == gap
    page.locator("#step").fill("8")
    press(page, "Play")
    expect(page.locator("#narration")).to_contain_text("finishes exactly", timeout=60_000)
    assert figures(page)["duality gap"] == "0"
    expect(page.locator("#trace .now")).to_be_visible()


def test_the_witness_shows_when_there_is_no_hard_margin(page):
    page.get_by_label("Add \N{MINUS SIGN}1").check()
    page.mouse.click(*at(page, 4.5, 0))
    assert figures(page) == {}
    expect(page.locator("#verdict")).to_contain_text("No hard margin exists")
    expect(page.locator("#board .meeting")).to_be_visible()
    expect(page.locator("#forward")).to_be_disabled()


def test_the_address_holds_the_state_and_the_code_can_be_copied(page):
    press(page, "Moons")
    page.mouse.click(*at(page, 6, 4))
    page.locator("#gamma-slider").fill("1")
    before, code = figures(page), page.locator("#python").text_content()
    page.reload()
    assert press(page, "Copy") == before
    assert page.evaluate("navigator.clipboard.readText()") == code
    assert "gamma=10" in code


@pytest.mark.parametrize(
    "fragment", ["kernel=<b>", "points=1,2", "view=0,0,0", "C=", "points=a,1,p"]
)
def test_a_damaged_address_is_explained(page, address, fragment):
    figures(page)
    page.goto(f"{address}#{fragment}")
    expect(page.locator("#hint")).to_contain_text(f"first example. {fragment.split('=')[0]}")
    assert width(page) == 2


@pytest.mark.parametrize("pixels", [320, 800])
def test_a_narrow_touch_screen(page, pixels):
    page.set_viewport_size({"width": pixels, "height": 700})
    page.touchscreen.tap(*at(page, 2, 0))
    expect(page.locator(".point")).to_have_count(9)
    assert width(page) == pytest.approx(1, abs=0.05)
    press(page, "Moons")
    assert page.evaluate("document.documentElement.scrollWidth") == pixels
