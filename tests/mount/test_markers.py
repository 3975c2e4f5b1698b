"""Done markers that are written while they, or their files, are in use."""

import concurrent.futures
import os

import pytest
from harness import numbered

pytestmark = [pytest.mark.threads, pytest.mark.timeout(120)]


@pytest.fixture
def marked(mount):
    return mount.table("PRIMARY KEY id WITH (done_marker = '.done')")


@pytest.mark.parametrize(
    "mark",
    [
        "date > a.done",
        "date >> a.done",
        "date 1<> a.done",
        "truncate -s +1 a.done",
        "mv a.done x; mv x a.done",
    ],
)
def test_a_marker_that_is_open_elsewhere_can_be_written_again(marked, mark):
    marked.write("staging/a.done", "first\n")
    with open(marked / "staging/a.done"):
        for version in range(3):
            marked.write("staging/a.csv", f"id,v\n1,{version}\n")
            marked.shell(f"cd staging; {mark}")
            assert marked.text() == f"id,v\n1,{version}\n"


def test_two_markers_at_once_deliver_their_file_once(marked):
    rounds = 20
    with concurrent.futures.ThreadPoolExecutor() as pool:
        for version in range(rounds):
            marked.write("staging/a.csv", "id,v\n" + numbered(20_000, version))
            markers = ["staging/a.done", "staging/a.csv.done"]
            list(pool.map(marked.write, markers, ["done\n"] * 2))
    assert marked.select("audit.csv", "status,file")[1:] == ["applied,staging/a.csv"] * rounds


def test_a_marker_that_is_emptied_through_an_appender_delivers(marked):
    with open(marked / "staging/a.done", "a", buffering=1) as marker:
        marker.write("first\n")
        os.ftruncate(marker.fileno(), 1)
        marked.write("staging/a.csv", "id\n1\n")
        marker.write("second\n")
        os.ftruncate(marker.fileno(), 0)
    assert marked.text() == "id\n1\n"
