"""The command line itself: help, wrong usage, and the line that names what is wrong."""

import re

import pytest
from harness import upsertfs

VERBS = ["mount", "unmount", "load", "plan", "cat", "status", "check", "backup", "compact",
         "upgrade", "erase", "repair"]


def test_help_lists_every_verb():
    done = upsertfs("--help", text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.findall(r"^  (\w+) [A-Z]{5}", done.stdout, re.MULTILINE) == VERBS


def test_no_words_show_the_help_as_an_error():
    done = upsertfs()
    assert (done.returncode, done.stdout, done.stderr) == (2, b"", upsertfs("-h").stdout)


@pytest.mark.parametrize("verb", VERBS)
def test_each_verb_has_help_with_an_example(verb):
    done = upsertfs(verb, "--help", text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith(f"Usage: upsertfs {verb} ")
    assert f"upsertfs {verb} " in done.stdout.partition("Example:")[2]
    assert upsertfs("help", verb, text=True).stdout == done.stdout


def test_version():
    assert re.fullmatch(rb"upsertfs \d+\.\d+\.\d+\n", upsertfs("--version").stdout)


@pytest.mark.parametrize(
    "words, said",
    [
        ("stauts s", 'unknown command "stauts" (did you mean status?)'),
        ("umount m", "did you mean unmount?"),
        ("mont s m", "did you mean mount?"),
        ("frobnicate", 'unknown command "frobnicate"; see upsertfs --help'),
        ("--verison", "did you mean --version?"),
        ("status s --jsno", "unknown option --jsno (did you mean --json?)"),
        ("status s -x", "unknown option -x"),
        ("status s --json=1", "--json takes no value"),
        ("status", "STORE is missing"),
        ("status s t", 'unexpected "t"'),
        ("backup s", "DEST is missing"),
        ("load s t", "FILE is missing"),
        ("load s t f --schema", "--schema needs a value"),
        ("load s t f --shema=x", "did you mean --schema?"),
        ("load s t f g --name a.csv", "exactly one FILE"),
        ("load s t f --name ../a.csv", '"../a.csv" is not one'),
        ("cat s t", '"t" is not TABLE/VIEW'),
        ("cat s t/status.txt --excel", "status.txt is not one"),
        ("mount s m -o memroy=1G", '"memroy" (did you mean memory?)'),
        ("mount s m -o ro -o alow_other", "did you mean allow_other?"),
        ("mount s m -o memory=lots", "memory=lots"),
        ("mount s m -o memory=1K", "16M or more"),
        ("mount s m -o memory=99999999999T", "memory=99999999999T"),
        ("mount s m -o ro=1", "ro takes no value"),
        ("mount s m -o on_batch", "on_batch needs a program"),
        ("mount s m -o fsname=x", "fsname cannot be set"),
        ("\x1b[2J", r'"\x1b[2J"'),
    ],
)
def test_wrong_usage_gives_one_line_and_touches_nothing(words, said, tmp_path):
    done = upsertfs(*words.split(), cwd=tmp_path, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert said in done.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("kind", ["missing", "file", "directory"])
@pytest.mark.parametrize(
    "words",
    ["status", "check", "compact", "upgrade", "backup copy", "cat t/current.csv", "load t a.csv"],
)
def test_a_wrong_store_is_named_and_left_alone(words, kind, tmp_path):
    verb, *rest = words.split()
    (tmp_path / "a.csv").write_text("id\n1\n")
    if kind == "file":
        (tmp_path / "wrong").write_text("words")
    elif kind == "directory":
        (tmp_path / "wrong").mkdir()
        (tmp_path / "wrong/notes.txt").write_text("words")
    before = sorted(tmp_path.rglob("*"))

    done = upsertfs(verb, "wrong", *rest, cwd=tmp_path, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "wrong" in done.stderr
    assert sorted(tmp_path.rglob("*")) == before
