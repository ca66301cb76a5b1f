"""The pages, in headless Chromium."""

import html
import json
import re
import shutil
import subprocess

import pytest

from grader.report.html import page
from tests.classroom.cohort import KINDS, MARKUP, NAMES, Student, layout, write_download

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "--disable-background-networking"]
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

# Each page runs in a frame, under its own policy. This one reads it, and clicks twice on the heading of the totals.
VISITOR = """<body>FRAMES<pre></pre><script>
onload = () => {
  const seen = [...document.querySelectorAll("iframe")].map(({ contentDocument: page }) => {
    const totals = () => [...page.querySelectorAll("#grades tbody tr")].map((row) => row.cells[2].textContent);
    const sorted = [1, 2].map(() => (page.querySelectorAll("#grades th button")[2]?.click(), totals()));
    const tags = [...page.querySelectorAll("script, img, link, iframe")].map((element) => element.localName);
    return { title: page.title, text: page.body.innerText, tags, sorted };
  });
  document.querySelector("pre").textContent = JSON.stringify(seen);
};
</script>"""


def visit(folder, *paths):
    frames = "".join(f'<iframe width="1200" src="{path.as_uri()}"></iframe>' for path in paths)
    (folder / "visitor.html").write_text(VISITOR.replace("FRAMES", frames), encoding="utf-8")
    command = [CHROMIUM, "--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files", *OFFLINE]
    command += [f"--user-data-dir={folder / 'profile'}", "--dump-dom", (folder / "visitor.html").as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=True)
    return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", done.stdout, re.DOTALL)[1]))


def test_markup_stays_text_and_the_table_sorts(batch, grade, alone, tmp_path):
    kinds = ["off by one", "a RAR", "right", "markup", "syntax error"]
    students = [Student(str(n), name, kind) for n, (name, kind) in enumerate(zip(NAMES, kinds, strict=False))]
    batch(write_download(tmp_path / "d.zip", layout("sakai", students)))
    (tmp_path / "one.zip").write_bytes(KINDS["markup"])
    report = grade(tmp_path / "one.zip", keyword="log_likelihood")
    (tmp_path / "one.html").write_bytes(page(report, MARKUP))

    index, feedback, own = visit(
        tmp_path, batch.out / "index.html", batch.out / "feedback/3.html", tmp_path / "one.html"
    )
    assert index["title"] == "Grades: language" and index["tags"] == ["script"]
    assert all(name in index["text"] for name in NAMES[:5])
    totals = sorted(filter(None, map(alone, kinds)), key=float)
    assert index["sorted"] == [[*totals, ""], [*reversed(totals), ""]]
    assert feedback["title"] == f"Feedback for {NAMES[3]}" and own["title"] == MARKUP
    assert MARKUP in feedback["text"] and own["text"].count(MARKUP) > 1 and feedback["tags"] == own["tags"] == []
