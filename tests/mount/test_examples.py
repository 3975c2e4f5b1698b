"""The documentation is true: its examples print what it shows, and its links lead somewhere.

A page's `sh` blocks run in order, in one shell, in an empty home directory. Each must print the
`text` block that comes straight after it, or else nothing. A "not run" comment exempts a block.
"""

import os
import re
import subprocess

import pytest
from harness import BINARY, REPOSITORY, upsertfs

PAGES = sorted(["README.md", *(f"docs/{page.name}" for page in REPOSITORY.glob("docs/*.md"))])
EXAMPLE = re.compile(
    r"^(?P<exempt><!-- not run: [^\n]+ -->\n)?```sh\n(?P<script>.*?)^```\n"
    r"(?:\n```text\n(?P<output>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)
SYSTEM_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z")


def examples_of(page):
    text = (REPOSITORY / page).read_text()
    return [example for example in EXAMPLE.finditer(text) if not example["exempt"]]


def run_examples(examples, home):
    """Gives what each example printed, on either stream."""
    script = "".join(example["script"] + "printf '\\0'\n" for example in examples)
    path = f"{os.path.dirname(BINARY)}:/usr/bin:/bin:/usr/sbin:/sbin"
    try:
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=home,
            env=os.environ | {"HOME": str(home), "PATH": path, "LC_ALL": "C"},
            umask=0o022,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    finally:
        upsertfs("unmount", home / "tables")
    return done.stdout.split("\0")[:-1]


def without_times(text):
    return SYSTEM_TIME.sub("TIME", text)


@pytest.mark.parametrize("page", [
    "README.md", "docs/undo.md", "docs/changing.md", "docs/reading-back.md", "docs/erase.md",
    "docs/repair.md", "docs/recipes.md", "docs/expressions.md", "docs/merging.md", "docs/review.md",
])
def test_the_examples_print_what_the_page_shows(page, tmp_path):
    examples = examples_of(page)
    for example, printed in zip(examples, run_examples(examples, tmp_path), strict=True):
        assert without_times(printed) == without_times(example["output"] or ""), example["script"]
    checked = upsertfs("check", tmp_path / "store")
    assert checked.returncode == 0, checked.stderr


def anchors_of(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    source = REPOSITORY / page
    for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", source.read_text()):
        target = source.parent / name if name else source
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_readme_lists_every_page():
    index = (REPOSITORY / "README.md").read_text().partition("## Documentation")[2]
    assert sorted(["README.md", *re.findall(r"\((docs/.*?)\)", index)]) == PAGES
