"""What a person is shown of a batch: summary.csv, diff.csv, upsertfs plan and report.html."""

import collections
import html
import json
import os
import pty
import random
import subprocess

import pytest
from harness import BINARY, Mount, format_csv, numbered, thaw, upsertfs

ACCIDENTS = ["email: 3,966 values were emptied", "postcode: 4,508 values lost their leading zeros",
             "price: 198 values were multiplied by 100"]
HOSTILE = "</code><script>document.title='run'</script><img src=//x onerror=x()>\x1b[31m\u202e{key}"


def plan(mount, *words):
    done = upsertfs("plan", mount.store, "t", *words, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def findings(mount):
    return [f"{each['column']}: {each['text']}"
            for each in json.loads(plan(mount, "--json"))["findings"]]


@pytest.fixture
def accidents(mount):
    """A snapshot in review/, with three accidents among its ordinary changes."""
    dice = random.Random(1)
    rows = [[key, f"user{key}@example.com", f"{dice.randrange(1000, 9999):05}",
             f"{dice.randrange(100, 9000) / 100:.2f}", dice.randrange(1, 30)]
            for key in range(50000)]
    header = ["id", "email", "postcode", "price", "stock"]
    table = mount.table("CREATE TABLE t (id int, email text, postcode text, price decimal(9,2)) "
                        "PRIMARY KEY id WITH (load = 'snapshot')")
    table.deliver(format_csv([header, *rows]))
    del rows[-483:]
    for row in dice.sample(rows, 3966):
        row[1] = ""
    for row in dice.sample(rows, 4508):
        row[2] = row[2].lstrip("0")
    prices = dice.sample(rows, 6000)
    for row in prices[:198]:
        row[3] = row[3].replace(".", "")
    for row in prices[198:]:
        row[3], row[4] = f"{float(row[3]) + 0.5:.2f}", dice.randrange(1, 30)
    table.propose(format_csv([header, *rows]))
    return table


def test_the_first_screen_shows_three_accidents_and_nothing_else_as_one(mount, accidents):
    lines = plan(mount).splitlines()
    assert all(any(accident in line for line in lines[:24]) for accident in ACCIDENTS)
    assert sorted(findings(mount)) == ACCIDENTS
    assert max(map(len, lines)) <= 80 and "move review/a.csv" in " ".join(lines)
    examples = {line["column"]: line["example"].partition(": ")[2].split(" -> ")
                for line in accidents.dicts("batches/latest/summary.csv")}
    assert float(examples["price"][1]) == round(float(examples["price"][0]) * 100)
    assert "most changed: price 6000, stock" in accidents.text("status.txt")


def run_in_chromium(page, script, tmp_path):
    """Gives what a script, run from outside on the loaded page, makes of it."""
    (tmp_path / "report.html").write_bytes(page)
    (tmp_path / "frame.html").write_text(
        '<iframe src=report.html style="width:1280px;height:680px" '
        f'onload="document.body.textContent = JSON.stringify((page => {script})(contentDocument))">'
        "</iframe>")
    shown = subprocess.run(
        ["chromium", "--headless", "--no-sandbox", "--disable-gpu",
         "--allow-file-access-from-files", "--disable-background-networking",
         "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}/profile",
         "--dump-dom", tmp_path / "frame.html"],
        capture_output=True, text=True, check=True, timeout=100).stdout
    return json.loads(html.unescape(shown.partition("<body>")[2].rpartition("</body>")[0]))


def test_the_page_shows_them_without_scrolling_and_says_how_to_approve(accidents, tmp_path):
    visible = run_in_chromium(
        (accidents / "batches/latest/report.html").read_bytes(),
        "[...page.querySelectorAll('li, p')].filter(e => e.getBoundingClientRect().bottom < 680"
        " && e.getBoundingClientRect().right <= 1280).map(e => e.innerText).join(' ')", tmp_path)
    assert all(text in visible for text in [*ACCIDENTS, "move review/a.csv"])
    accidents.approve()
    assert "no longer waits" in accidents.text("batches/3/report.html")


def test_values_and_names_stay_text(mount, tmp_path):
    table = mount.table("CREATE TABLE t (id text, n int) PRIMARY KEY id")
    table.deliver(format_csv([["id", "n", HOSTILE], [HOSTILE, 1, HOSTILE], ["漢" * 99, 1, "a"]]))
    table.propose(format_csv([["id", "n", HOSTILE], [HOSTILE, 1, ""], ["漢" * 99, 1, HOSTILE],
                              ["3", HOSTILE, ""]]), "review/<b>\x1b.csv")
    tags = run_in_chromium((table / "batches/latest/report.html").read_bytes(),
                           "[...page.querySelectorAll('*')].map(e => e.localName)", tmp_path)
    assert "table" in tags and not {"script", "img", "link", "a"} & set(tags)
    for text in plan(mount), plan(mount, "--json"), table.text("batches/latest/report.html"):
        assert "\x1b" not in text and "\u202e" not in text
    assert max(len(line) + line.count("漢") for line in plan(mount).splitlines()) <= 80


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_colour_is_only_for_a_terminal(mount, table, no_colour):
    table.deliver("id\n1\n")
    ours, theirs = pty.openpty()
    subprocess.run([BINARY, "plan", mount.store, "t"], stdout=theirs, check=True,
                   env=os.environ | {"TERM": "xterm", "NO_COLOR": no_colour})
    assert (b"\x1b[" in os.read(ours, 4096)) == (not no_colour)
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("before, after, says", [
    ("1.5", "0.015", "divided by 100"), ("12,50", "12500", "multiplied by 1,000"),
    ("2026-03-04", "2026-04-03", "day and month"), ("José", "JosÃ©", "garbled"),
    ("4006381333931", "4.00638E+12", "exponent"), ("7", "-7", "sign"), ("1.50", "1.5", "spelled"),
    ("Lovelace", "Love", "cut short"), ("a", "a ", "spaces"), ("Ada", "ADA", "letter case"),
    ("Ada", "NULL", "a word like NULL"), ("Ada", " ", "a blank"), ("9.50", "0.00", "set to zero"),
])
def test_each_kind_of_accident_is_named(mount, table, before, after, says):
    table.deliver(format_csv([["id", "v"], [1, before]]))
    table.deliver(format_csv([["id", "v"], [1, after]]))
    (finding,) = findings(mount)
    assert says in finding


def test_what_is_unusual_depends_on_the_table(mount, table):
    def day(number, moved=0, count=200):
        return "id,note,city\n" + "".join(
            f"{key},{'x' * ((key + number) % 2)},{'Oslo' if key < moved else 'Bern'}\n"
            for key in range(count))

    for number in range(5):
        table.deliver(day(number))
    assert findings(mount) == []
    table.propose(day(5, moved=60, count=300))
    assert findings(mount) == [
        ": 100 rows are inserted; the most in the last 4 batches was 0",
        "city: seldom changes, and now does in 60 rows; in the last 4 batches together, in none"]


def test_a_long_value_is_shown_where_it_differs_and_whole_in_the_diff(table):
    old, new = ('"é' * 300 + end + "z" * 300 for end in ("old", "new"))
    table.deliver(format_csv([["id", "v"], [1, old]]))
    table.deliver(format_csv([["id", "v"], [1, new]]))
    for text in (*table.select("plan.csv", "reason"),
                 *table.select("batches/3/summary.csv", "example")):
        assert "éoldz" in text and "énewz" in text
    assert table.rows("batches/3/diff.csv")[1:] == [["1", "update", "v", old, new]]


def test_sums_are_exact_however_large(mount):
    table = mount.table("CREATE TABLE t (n bigint, d decimal(38,2), f double)")
    table.deliver("n,d,f\n" + f"{2**63 - 1},{'9' * 36}.01,0.1\n" * 3 + ",,1e20\n")
    assert table.select("batches/latest/summary.csv", "sum_after") == [
        str(3 * (2**63 - 1)), f"{3 * (10**36 - 1)}.03", f"{10**20}.3"]


@pytest.mark.parametrize("thresholds", ["", "small=1,sample=2,chunk=200,spill=20000,block=600"])
def test_a_batch_that_is_held_after_its_merge_shows_its_new_rows(tmp_path, thresholds):
    with Mount(tmp_path, thresholds) as mount:
        table = mount.table("PRIMARY KEY id WITH (load = 'snapshot')")
        table.deliver("id,v\n" + numbered(5000))
        table.deliver("id,v,w\n" + numbered(30000, "y,z", 5000), status="held")
        assert collections.Counter(table.select("batches/3/diff.csv", "column,before,after")) == {
            "v,x,": 5000, "v,,y": 30000, "w,,z": 30000}


@pytest.mark.parametrize("words, says", [(["1"], "no plan"), (["9"], "no batch 9"), ([], "failed")])
def test_a_batch_without_a_plan(mount, table, words, says):
    table.deliver("other\n1\n", status="failed")
    done = upsertfs("plan", mount.store, "t", *words, text=True)
    assert done.returncode == 1 and says in done.stderr
    assert "summary.csv" not in table.names("batches/1") + table.names("batches/2")


def test_an_old_store_has_them_for_applied_batches(tmp_path):
    thaw("format-2", tmp_path)
    with Mount(tmp_path) as mount:
        table = mount.table("PRIMARY KEY id")
        table.deliver("id,v\n1,a\n")
        table.propose("id,v\n1,b\n")
        assert table.text("batches/2/diff.csv").endswith("1,insert,v,,a\n")
        assert b"upsertfs upgrade" in upsertfs("plan", mount.store, "t").stderr


@pytest.mark.parametrize("condition, says", [
    ("updated > rows_before / 2 OR emptied(email) > 100", "(updated is 3, rows_before is 4"),
    ("inserted > 9 HOLD WHEN changed(EMAIL) = 3 AND emptied(email) = 1", "changed(EMAIL) is 3"),
    ("rows / deleted > 1", "cannot be computed"),
])
def test_hold_when(mount, condition, says):
    table = mount.table("PRIMARY KEY id")
    table.deliver("id,email\n1,a\n2,b\n3,c\n4,d\n")
    table.define(f"PRIMARY KEY id HOLD WHEN {condition}")
    assert says in table.append("1,\n2,x\n3,y\n", status="held")["message"]
    assert table.command("approve 4")["updated"] == "3"


def test_a_file_that_hold_when_stopped_is_approved_at_the_first_try(mount):
    table = mount.table("PRIMARY KEY id HOLD WHEN inserted > 0")
    table.deliver("id\n1\n", status="held")
    assert table.approve()["inserted"] == "1"


@pytest.mark.parametrize("clause, says", [
    ("HOLD WHEN updatd > 1", "did you mean updated?"), ("HOLD WHEN updated", "a boolean"),
    ("EXPECT changed(v) > 1", "only HOLD WHEN"), ("HOLD WHEN changed(id) > 1", "never changes"),
])
def test_a_wrong_hold_when_is_refused(table, clause, says):
    assert says in table.define(f"PRIMARY KEY id {clause}", "failed")["message"]


def test_a_misspelt_column_in_hold_when_is_pointed_out(table):
    table.deliver("id,email\n1,a\n")
    assert '"emial"' in table.define("PRIMARY KEY id HOLD WHEN emptied(emial) > 0")["message"]


@pytest.mark.parametrize("data, says", [
    ("id,n,mail\nBo,5,x\n", 'lacks the column "email", which the last file had, and brings "mail"'),
    ("id,n,email\nBo,1,x\n", "every row is late"),
    ("id,n,email\nada@example.com,5,x\n", 'letter case: "ada@example.com" from "Ada@Example.com"'),
    ("id,n,email\nÉVA,5,x\n", "only in letter case"),
    ("id,n,email\nBo\u00a0,5,x\n", 'invisible spaces: "Bo<invisible space>" from "Bo"'),
    ("id,n,email\nChen Li,5,x\n", "only in invisible spaces"),
    ("id,n,email\nBob,5,x\nb,5,x\nBo,1,x\n", ""),
])
def test_the_message_warns(mount, data, says):
    table = mount.table("PRIMARY KEY id SEQUENCE BY n")
    table.deliver("id,n,email\n" + numbered(3000, "5,x") + "".join(
        f"{key},5,x\n" for key in ("Ada@Example.com", "Bo", "éva", "\u200bChen\u00a0Li")))
    message = table.deliver(data)["message"]
    assert says in message and bool(says) == bool(message)
