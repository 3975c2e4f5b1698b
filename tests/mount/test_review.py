"""review/: proposals, approvals, and the files that were refused."""

import errno
import subprocess

import pytest
from harness import counts, raises_errno

GUARDED = "id,v\n1,new\n" + ",no key\n" * 11
UNREADABLE = 'id,v\n1,"never closed\n'


@pytest.fixture
def table(table):
    table.deliver("id,v\n1,a\n2,b\n", "staging/base.csv")
    return table


def test_a_proposal_changes_nothing_and_approval_carries_out_its_plan(mount, table):
    views = ["current.csv", "changes.csv", "history.csv", "events.csv", "columns.csv"]
    before = [table.text(view) for view in views]
    proposed = table.propose("id,v,w\n1,c,d\n3,e,f\n")
    plan = table.text("plan.csv")
    assert (proposed["file"], counts(proposed)) == ("review/a.csv", {"inserted": 1, "updated": 1})
    assert [table.text(view) for view in views] == before
    mount.remount()
    applied = table.approve()
    assert (applied["file"], counts(applied)) == ("staging/a.csv", counts(proposed))
    assert table.text("plan.csv") == plan
    assert table.text() == "id,v,w\n1,c,d\n2,b,\n3,e,f\n"
    assert (table.names("review"), table.names("staging")) == ([], ["a.csv", "base.csv"])


def test_a_proposal_names_the_guards_that_approval_passes(table):
    assert "max_reject_percent" in table.propose(GUARDED)["message"]
    assert counts(table.approve()) == {"updated": 1, "rejected": 11}


@pytest.mark.parametrize(
    "meanwhile, new_plan",
    [
        ("id,v\n1,new\n", ["1,unchanged", "3,insert"]),
        ("id,v\n1,other\n", ["1,update", "3,insert"]),
        ("id,v\n3,other\n", ["1,update", "3,update"]),
        ("id,w\n1,other\n", ["1,update", "3,insert"]),
    ],
    ids=["another action", "another stored row", "a row appeared", "another column"],
)
def test_a_stale_plan_is_proposed_again(table, meanwhile, new_plan):
    table.propose("id,v\n1,new\n3,new\n")
    table.deliver(meanwhile, "staging/b.csv")
    before = table.text()
    with raises_errno(errno.EAGAIN):
        table.approve()
    assert table.last_batch()["status"] == "proposed"
    assert table.select("plan.csv", "id,load_action") == new_plan
    assert (table.text(), table.names("review")) == (before, ["a.csv"])
    table.approve()


def test_a_new_definition_makes_a_plan_stale(table):
    table.propose("id,v\n1, padded \n")
    table.define("PRIMARY KEY id WITH (trim = true)")
    with raises_errno(errno.EAGAIN):
        table.approve()


def test_a_snapshot_is_stale_when_it_would_delete_another_key(table):
    table.define("PRIMARY KEY id WITH (load = 'snapshot')")
    table.propose("id,v\n1,a\n")
    table.deliver("id,v\n1,a\n2,b\n3,c\n", "staging/b.csv")
    with raises_errno(errno.EAGAIN):
        table.approve()


def test_changes_to_other_keys_leave_a_plan_good(table):
    table.propose("id,v\n1,new\n")
    table.deliver("id,v\n2,other\n0,other\n", "staging/b.csv")
    table.approve()
    assert table.text() == "id,v\n0,other\n1,new\n2,other\n"


def test_system_columns_leave_a_plan_good(mount):
    table = mount.table("PRIMARY KEY id MAP_COLUMNS_BY_NAME $commit_time AS at", "u")
    table.propose("id\n1\n")
    assert counts(table.approve()) == {"inserted": 1}


@pytest.mark.parametrize(
    "edit", ["sed -i s/wrong/right/ review/a.csv", "echo 1,right >> review/a.csv"]
)
def test_editing_a_file_in_review_plans_it_again(table, edit):
    table.propose("id,v\n3,c\n1,wrong\n")
    table.shell(edit)
    assert table.last_batch()["status"] == "proposed"
    assert table.select("plan.csv", "id,load_action") == ["1,update", "3,insert"]
    table.approve()
    assert table.text() == "id,v\n1,right\n2,b\n3,c\n"


def test_a_file_can_be_approved_under_another_name(table):
    table.propose(GUARDED)
    (table / "review/a.csv").rename(table / "review/b.csv")
    (table / "review/b.csv").rename(table / "staging/c.csv")
    assert table.select("audit.csv", "status,file")[-1] == "applied,staging/c.csv"


def test_copying_a_held_file_is_no_approval(table):
    table.deliver(GUARDED, status="held")
    table.deliver(table.text("review/a.csv"), "staging/b.csv", "held")


def test_removing_a_proposal_withdraws_it(table):
    table.propose("id,v\n1,new\n")
    assert "a.csv" in table.text("status.txt")
    (table / "review/a.csv").unlink()
    with raises_errno(errno.EINVAL):
        table.command("approve 3")
    assert table.text() == "id,v\n1,a\n2,b\n"


@pytest.mark.parametrize("name", ["staging/a.csv", "review/a.csv"])
def test_a_failed_file_waits_whole_in_review(table, name):
    assert "line 2" in table.deliver(UNREADABLE, name, "failed")["message"]
    assert (table.names("staging"), table.text("review/a.csv")) == (["base.csv"], UNREADABLE)
    assert table.dicts("plan.csv") == []


def test_a_failed_file_moved_back_is_an_ordinary_delivery(table):
    table.deliver(GUARDED.encode() + b"2,caf\xe9\n", status="failed")
    with raises_errno(errno.EBADMSG):
        table.approve()
    assert table.last_batch()["status"] == "failed"
    table.define("PRIMARY KEY id WITH (encoding = 'latin1')")
    with raises_errno(errno.EBADMSG):
        table.approve()
    assert table.last_batch()["status"] == "held"
    assert table.names("review") == ["a.csv"]


def test_a_name_taken_in_review_gets_the_batch_number(table):
    table.deliver(UNREADABLE, "staging/orders.csv", "failed")
    table.deliver(GUARDED, "staging/orders.csv", "held")
    assert table.names("review") == ["orders.4.csv", "orders.csv"]
    assert table.text("review/orders.csv") == UNREADABLE
    table.approve("orders.4.csv")


@pytest.mark.parametrize("data", [GUARDED, UNREADABLE], ids=["held", "failed"])
def test_a_refused_rename_keeps_the_file_that_it_would_have_replaced(table, data):
    table.write("staging/.part", data)
    with raises_errno(errno.EBADMSG):
        (table / "staging/.part").rename(table / "staging/base.csv")
    assert table.names("staging") == ["base.csv"]
    assert table.text("staging/base.csv") == "id,v\n1,a\n2,b\n"
    assert table.text("review/base.csv") == data


def test_a_refused_overwrite_moves_to_review(table):
    table.deliver(GUARDED, "staging/base.csv", "held")
    assert (table.names("staging"), table.text("review/base.csv")) == ([], GUARDED)
    assert table.text() == "id,v\n1,a\n2,b\n"


def test_a_file_refused_in_a_subdirectory_can_be_approved(table):
    (table / "staging/east").mkdir()
    held = table.deliver(GUARDED, "staging/east/a.csv", "held")
    assert [path.read_text() for path in (table / "review").rglob("*.csv")] == [GUARDED]
    assert counts(table.command(f"approve {held['batch']}")) == counts(held)


@pytest.mark.parametrize("is_taken", [False, True])
def test_mv_names_the_cause_when_its_file_is_refused(mount, is_taken):
    table = mount.table("PRIMARY KEY id")
    if is_taken:
        table.deliver("id\n1\n")
    table.write("staging/.part", "other\n1\n")
    moved = subprocess.run(["mv", ".part", "a.csv"], cwd=table / "staging", capture_output=True,
                           text=True, env={"LC_ALL": "C", "PATH": "/usr/bin:/bin"})
    assert moved.returncode == 1 and "Bad message" in moved.stderr
    assert table.names("staging") == ["a.csv"] * is_taken
    assert table.text("review/a.csv") == "other\n1\n"
