"""A TA's day, in Chromium, against the real command."""

import re

import pytest
from playwright.sync_api import expect

from grader.staff.review.desk import handle
from tests.classroom.cohort import KINDS, MARKUP, SETTINGS, Student, export, layout, read_rows, write_download
from tests.classroom.conftest import batch, course, course_options, handouts, outcomes, staff  # noqa: F401
from tests.review.classes import PDF, make_class, set_questions


def go(page, section):
    page.locator("header nav").get_by_text(section).click()


def change(page, field, points, reason=""):
    line = page.locator(f'[id="{field}"]')
    line.locator("summary .number").click()
    line.get_by_label("Points").fill(str(points))
    line.get_by_label("Reason").fill(reason)
    line.get_by_text("Save").click()
    expect(page.locator("#toast")).to_contain_text(field)


def publish(page):
    page.locator("main").get_by_role("button", name="Publish").click()
    with page.expect_download() as download:
        page.locator("a.primary", has_text="canvas-import.csv").click(timeout=120_000)
    return download.value.path().read_bytes()


@pytest.mark.slow
def test_from_the_first_screen_to_the_import_file(serve, visit, folder, published):
    page = visit(serve(folder)[1])
    assert "token" not in page.url
    expect(page.locator("#students tr", has_text="s003")).to_contain_text("Import error")

    # Search, filter and sort survive Back.
    page.get_by_role("link", name="Unmarked answers").click()
    page.get_by_role("link", name="beam_search").click()
    page.wait_for_url("**sort=*")
    page.get_by_label("Search").fill("s00")
    names = page.locator("#students td:first-child")
    expect(names).to_have_text(order := ["s003", "s001", "s005", "s009", "s002", "s004", "s008"])
    page.get_by_role("link", name="s005").click()
    page.wait_for_url("**/student/**")
    page.go_back()
    expect(names).to_have_text(order)
    expect(page.get_by_label("Search")).to_have_value("s00")

    # A failed check leads to its line, and a part is adjusted.
    page.get_by_role("link", name="s005").click()
    page.locator(".tabs").get_by_text("utils.py").click()
    expect(page.locator("#code")).to_contain_text("vocab = 'abc .'")
    page.locator(".problem h3 a").click()
    expect(page.locator("#code .current")).to_contain_text("done")
    expect(page.locator("#code .current")).to_be_in_viewport()
    change(page, "language.tcn", 15, "It sees the future")

    # One comment and adjustment for a cause.
    page.get_by_text("3 students have this cause").click()
    expect(page.locator(".case .current")).to_have_count(3)
    page.get_by_label("Comment").fill("The search itself is sound.")
    page.get_by_label("Points to add").fill("4")
    page.get_by_text("Apply to all").click()
    expect(page.locator(".case .number")).to_have_text(["12 → 16 / 20"] * 3)

    # Answers: two keys for each, with no wait between them.
    go(page, "Answers")
    page.get_by_text("Which learning rate").click()
    page.wait_for_load_state()
    assert page.locator("#answer img").evaluate("picture => picture.decode().then(() => picture.naturalWidth)") == 480
    page.keyboard.press("a")
    page.keyboard.type("No reason")
    for key in ("Tab", "1", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".item")).to_have_count(3)
    for question, key in ((1, "3"), (2, "1")):
        for place in range(1, 11):
            expect(page.locator(".top")).to_contain_text(f"{place} of 10 · {place - 1} marked")
            page.wait_for_load_state()
            if (question, place) == (2, 1):
                expect(page.locator("[data-pages] img")).to_be_visible()
            page.keyboard.press(key)
            page.keyboard.press("n" if place == 10 else "ArrowRight")
        expect(page.locator("tr", has_text=f"{question}.")).to_contain_text("10 / 10")
        page.get_by_text("What does averaging" if question == 1 else "Which learning rate").click()
    page.get_by_text("Edit the rubric").click()
    page.locator("#rubric").get_by_label("Points off").last.fill("2")
    page.keyboard.press("Enter")
    expect(page.locator("#points")).to_have_text("3")

    # A lead, read in full, gets a verdict.
    go(page, "Leads")
    page.get_by_text("Compare").click()
    expect(page.locator("h1")).to_have_text("s008 and s010")
    expect(page.locator(".block th").first).to_contain_text("beam_search")
    page.get_by_text("Whole files").click()
    page.wait_for_url("**whole=1")
    left, right = page.locator(".together .code").all()
    assert right.evaluate("pane => pane.scrollTop") > 300
    left.evaluate("pane => { pane.scrollTop = 0 }")
    expect(right.get_by_text("TopNHeap").first).to_be_in_viewport()
    page.get_by_label("Verdict").select_option("copied")
    page.get_by_role("button", name="Record").click()
    expect(page.locator("#toast")).to_contain_text("copied")

    # A slip is undone, and the rest is published.
    go(page, "Students")
    page.get_by_role("link", name="s007").click()
    change(page, "override", 100, "A slip")
    page.locator("#toast").get_by_text("Undo").click()
    expect(page.locator("#total")).to_have_text("– / 110")
    go(page, "Publish")
    expect(page.locator("#changes tr", has_text="s005")).to_contain_text(re.compile(r"incomplete\s*79\.2"))
    uploaded = publish(page)
    wanted = {"s001": 104, "s002": 106, "s003": 8, "s004": 68, "s005": 79.2, "s009": 104}
    assert published(folder) == wanted | dict.fromkeys(["s008", "s010", "s011", "s012"], 108)
    assert uploaded == (folder / "canvas-import.csv").read_bytes()
    assert read_rows(folder / "similar.csv", "student")["s008"]["verdict"] == "copied"


def test_two_tas_at_one_answer_and_an_app_that_has_stopped(serve, visit, folder):
    process, address = serve(folder)
    first, second = (visit(address.replace("/?", "/answers/language.answers.1?")) for _ in range(2))
    expect(second.locator("#me")).to_contain_text("give your name")
    first.keyboard.press("1")
    expect(first.locator("#state")).to_have_text("Saved")
    second.keyboard.press("2")
    expect(second.locator("main")).to_contain_text(re.compile("has changed this since.*Correct", re.S))
    second.get_by_text("Save mine over it").click()
    expect(second.locator("#points")).to_have_text("0")
    process.kill()
    process.wait()
    second.wait_for_load_state()
    second.keyboard.press("1")
    second.keyboard.press("ArrowRight")
    expect(second.locator("#state")).to_contain_text("Not saved")
    expect(second.locator("h1")).to_contain_text("s001")


def screens(page):
    """One address of each kind."""
    work, base = handle("s001"), page.url.rstrip("/")
    paths = [
        "",
        "causes",
        "answers",
        "leads",
        "class",
        "history",
        "publish",
        f"student/{work}",
        f"student/{work}/feedback",
    ]
    yield from (f"{base}/{path}" for path in [*paths, f"answers/language.answers.1/{work}?whole=1"])
    for section, link, query in (
        ("causes", "tbody a", ""),
        ("leads", "a.button", ""),
        ("leads", "a.button", "?whole=1"),
    ):
        page.goto(f"{base}/{section}")
        yield base + page.locator(link).first.get_attribute("href") + query


@pytest.mark.slow
def test_hostile_text_does_nothing_and_every_screen_fits_a_phone(serve, visit, tmp_path):
    svg = """<svg xmlns="http://www.w3.org/2000/svg" onload="document.title='ran'"><script>alert(1)</script></svg>"""
    markdown = f"{MARKUP}\n\n[click](javascript:alert(1)) ![](a.svg) ![](/publish) <iframe src=a.svg> {'x' * 300}"
    pdf = PDF.replace(b"/Type /Catalog", b"/Type /Catalog /OpenAction << /S /JavaScript /JS (app.alert(1)) >>")
    files = {"answers.md": markdown, "a.svg": svg, "report.pdf": pdf, "<img src=x onerror=alert(1)>.py": f"# {MARKUP}"}
    folder = set_questions(make_class(tmp_path / "grades", names=[MARKUP] * 12, files={1: files}))
    page, alerts = visit(serve(folder)[1]), []
    page.on("dialog", lambda dialog: (alerts.append(dialog.message), dialog.dismiss()))
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"{(base := page.url)}student/{handle('s001')}")
    change(page, "adjustment", 1, MARKUP)
    page.goto(base)
    for address in [*screens(page), (folder / "index.html").as_uri()]:
        page.goto(address)
        assert page.title() != "ran" and page.locator("iframe, img[onerror], a[href^=javascript]").count() == 0, address
        assert page.locator("script").count() <= 1 and page.evaluate("document.documentElement.scrollWidth") <= 375, (
            address
        )
    page.goto(f"{base}answers/language.answers.1/{handle('s001')}")
    expect(page.locator("#answer")).to_contain_text(MARKUP)
    expect(page.locator("[data-pages] img")).to_be_visible()
    [picture] = page.locator("#answer img").all()
    page.goto(base.rstrip("/") + picture.get_attribute("src"))
    assert page.title() != "ran" and not alerts


def test_the_class_page_lists_each_cause_and_prints_whole(visit, dozen):
    page = visit((dozen / "index.html").as_uri())
    expect(page.locator("details", has_text="Unfinished prefixes").locator("a")).to_have_text(["s001", "s005", "s009"])
    expect(page.locator(".boards")).to_contain_text("lower is better")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 720, "height": 1000})
    page.evaluate("document.querySelector('details').open = false; dispatchEvent(new Event('beforeprint'))")
    assert page.locator("details:not([open])").count() == 0
    clipped = "each => getComputedStyle(each).overflowY != 'visible' || each.scrollWidth > each.clientWidth"
    assert not any(each.evaluate(clipped) for each in page.locator(".scroll").all())


@pytest.mark.slow
def test_an_edited_copy_is_graded_and_survives_a_rerun(serve, visit, batch, course, published, tmp_path):  # noqa: F811
    students = [Student("1", "A", "syntax error", late=True), Student("2", "B", "right")]
    (tmp_path / "export.csv").write_text(export(students).replace("12.50", "50"), encoding="utf-8")
    (tmp_path / "times.csv").write_text("id,submitted\n1,2027-02-02 09:00\n2,2027-02-01 09:00", encoding="utf-8")
    (tmp_path / "course.toml").write_text(f'timezone = "UTC"\n{SETTINGS}due = "2027-02-01"', encoding="utf-8")
    options = ["--gradebook", tmp_path / "export.csv", "--column", "Homework 5", "--times", tmp_path / "times.csv"]
    options += ["--settings", tmp_path / "course.toml", "--late-per-day", "10%"]
    batch(download := write_download(tmp_path / "d.zip", layout("canvas", students)), *options)
    before = published(batch.out, again=False)

    page = visit(serve(batch.out)[1])
    page.get_by_role("link", name="A", exact=True).click()
    expect(page.locator("#code .current")).to_contain_text("return (")
    page.get_by_text("Edit a copy").click()
    page.wait_for_load_state()
    page.keyboard.type(f"open({str(course / 'hidden/hidden.json')!r}).read())")
    page.get_by_text("Grade the copy").click()
    expect(page.locator("main")).to_contain_text("As handed in", timeout=300_000)
    expect(page.locator(".problem").first).to_contain_text("forbid reading files outside")
    page.get_by_text("Edit more").click()
    source = re.sub(
        r"open\(.*",
        "sum(float(columns[VOCAB.index(c), i]) for i, c in enumerate(text)))",
        page.get_by_label("Code").input_value(),
    )
    page.get_by_label("Code").fill(source)
    page.get_by_text("Grade the copy").click()
    page.get_by_label("Deduction").fill("2", timeout=300_000)
    page.get_by_label("Reason").fill("A line was cut off")
    page.get_by_text("Take this result").click()
    expect(page.locator("#code .current")).to_have_text("    return (")
    go(page, "Publish")
    publish(page)
    wanted = before | {"1": round((before["2"] - 2) * 0.9, 2)}
    assert published(batch.out, again=False) == wanted != before
    feedback = (batch.out / "feedback/1.html").read_text(encoding="utf-8")
    assert "A line was cut off" in feedback and "+    return (sum(float" in feedback
    assert next((batch.out / "submissions/1").iterdir()).read_bytes() == KINDS["syntax error"]

    batch(download, *options, "--regrade", "1")
    assert published(batch.out, again=False) == wanted
    students[0].kind = "right"
    batch(write_download(download, layout("canvas", students)), *options)
    assert published(batch.out, again=False)["1"] == round(before["2"] * 0.9, 2)
    go(page, "Students")
    expect(page.locator("#students")).to_contain_text("Changed since marked")
