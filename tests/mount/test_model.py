"""Random lives of a table, with every view compared with the model's after every step."""

import contextlib
import errno
import pathlib
import tempfile

import pytest
from harness import ROW_COUNTS, Mount, format_csv, raises_errno
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from model import BAD_NUMBER, Delivery, Model, Rules, is_rejected

# Most values are a text and a count of repeats. Long ones spread a table over many blocks.
VALUES = st.sampled_from([("", 1), ("x", 1), ("y", 1), ('é, "q"\n', 1), ("l", 900), ("m", 2500)])
KEYS = st.integers(0, 8) | st.integers(0, 120)
NAMES = st.sampled_from(["a.csv", "b.csv", "c.csv"])
HEADERS = st.sets(st.sampled_from(["part", "a", "b", "c", "d"])).flatmap(
    lambda extra: st.permutations(["id", "n", "gone", *sorted(extra)])
)

# A run stands for rows that are alike but for their keys.
RUNS = st.lists(
    st.fixed_dictionaries(
        {
            "keys": st.builds(
                lambda start, count, step: range(start, start + count * step, step),
                KEYS,
                st.sampled_from([1, 1, 3, 40]),
                st.integers(1, 3),
            ),
            "kind": st.sampled_from(["live"] * 6 + ["delete"] * 2 + ["no key", "bad", "huge"]),
            "n": st.integers(0, 12),
            "part": st.sampled_from(["p", "q", ""]),
            "values": st.lists(VALUES, min_size=4, max_size=4),
        }
    ),
    min_size=1,
    max_size=5,
)


def rows_of(run):
    row = {name: text * repeats for name, (text, repeats) in zip("abcd", run["values"])}
    row |= {"n": str(run["n"]), "part": run["part"], "gone": "0"}
    row |= {
        "live": {},
        "delete": {"gone": "1"},
        "no key": {"id": ""},
        "bad": {"n": BAD_NUMBER},
        "huge": {"a": "h" * 40000},
    }[run["kind"]]
    keys = run["keys"][:1] if run["kind"] == "huge" else run["keys"]
    return [{"id": str(key)} | row for key in keys]


class File:
    """A file's text, and the delivery that the model takes for it."""

    def __init__(self, header, text=None, rows=()):
        self.text = text or format_csv([header])
        self.delivery = Delivery(header, list(rows))

    def plus(self, runs):
        header = self.delivery.header
        longer = File(header, self.text, self.delivery.rows)
        line = self.text.count("\n") + 1
        for row in (row for run in runs for row in rows_of(run)):
            record = format_csv([[row[name] for name in header]])
            longer.delivery.rows.append((line, {name: row[name] for name in header}))
            longer.text += record
            line += record.count("\n")
        return longer


class TableLife(RuleBasedStateMachine):
    def __init__(self, rules):
        super().__init__()
        self.cleanup = contextlib.ExitStack()
        folder = self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="upsertfs-"))
        self.mount = self.cleanup.enter_context(Mount(pathlib.Path(folder)))
        self.table = self.mount.table(rules.schema())
        self.table_rules = rules
        self.model = Model(rules)
        self.staged = {}  # name -> File
        self.proposed = {}  # name -> (File, the state that it was planned against)

    def teardown(self):
        self.cleanup.close()

    def check_plan(self, delivery):
        """The newest batch must be the model's plan for `delivery`, in its state so far."""
        plan = self.model.state.plan(delivery)
        columns = self.model.columns_with(delivery)
        wanted = []
        for key, decision in plan.items():
            changed = ";".join(name for name in columns if name in decision.changed)
            wanted.append([key, decision.action, changed, decision.line, decision.duplicates])
        got = [row[:5] for row in self.table.rows("plan.csv")[1:]]
        assert got == [list(map(str, row)) for row in wanted]

        rejected = [str(line) for line, row in delivery.rows if is_rejected(row)]
        assert self.table.select("batches/latest/rejects.csv", "line") == rejected
        batch = self.table.last_batch()
        assert int(batch["rows"]) == sum(int(batch[name]) for name in ROW_COUNTS)
        assert int(batch["rows"]) == len(delivery.rows)

    def write(self, name, text, mode, delivery, in_review):
        """Tells whether the delivery was applied. Else `in_review` is held, and thrown away."""
        all_rejected = all(is_rejected(row) for _, row in delivery.rows)
        try:
            self.table.write(f"staging/{name}", text, mode)
        except OSError as error:
            assert (error.errno, self.table.last_batch()["status"]) == (errno.EBADMSG, "held")
            assert all_rejected or self.table_rules.snapshot
            self.check_plan(in_review.delivery)
            self.model.add_batch()
            (held,) = set(self.table.names("review")) - self.proposed.keys()
            assert self.table.text(f"review/{held}") == in_review.text
            (self.table / "review" / held).unlink()
            return False
        assert not all_rejected
        self.check_plan(delivery)
        self.model.deliver(delivery)
        return True

    @initialize(header=HEADERS, value=VALUES)
    def fill(self, header, value):
        run = {"keys": range(100), "kind": "live", "n": 3, "part": "p"}
        self.deliver("a.csv", header, [run | {"values": [("f", 700), value, value, value]}])

    @rule(name=NAMES, header=HEADERS, runs=RUNS)
    def deliver(self, name, header, runs):
        file = File(header).plus(runs)
        self.staged.pop(name, None)
        if self.write(name, file.text, "wb", file.delivery, file):
            self.staged[name] = file

    @precondition(lambda self: self.staged)
    @rule(data=st.data(), runs=RUNS)
    def append(self, data, runs):
        name = data.draw(st.sampled_from(sorted(self.staged)))
        old = self.staged[name]
        new = old.plus(runs)
        first = 0 if self.table_rules.snapshot else len(old.delivery.rows)
        delivery = new.delivery._replace(rows=new.delivery.rows[first:])
        in_review = new if self.table_rules.snapshot else File(delivery.header).plus(runs)
        if self.write(name, new.text.removeprefix(old.text), "ab", delivery, in_review):
            self.staged[name] = new

    @rule(name=st.sampled_from(["p.csv", "q.csv"]), header=HEADERS, runs=RUNS, now=st.booleans())
    def propose(self, name, header, runs, now):
        file = File(header).plus(runs)
        self.table.propose(file.text, f"review/{name}")
        self.note_proposal(name, file)
        if now:
            previewed = self.table.text("plan.csv")
            self.carry_out(name)
            assert self.table.text("plan.csv") == previewed

    def note_proposal(self, name, file):
        self.check_plan(file.delivery)
        self.model.add_batch()
        self.proposed[name] = (file, self.model.state)

    def carry_out(self, name):
        file, _ = self.proposed.pop(name)
        self.table.approve(name)
        self.check_plan(file.delivery)
        self.model.deliver(file.delivery)
        self.staged[name] = file

    @precondition(lambda self: self.proposed)
    @rule(data=st.data())
    def approve(self, data):
        def grounds(state):
            plan = state.plan(file.delivery)
            return [(key, decision.action, state.rows.get(key)) for key, decision in plan.items()]

        name = data.draw(st.sampled_from(sorted(self.proposed)))
        file, planned_against = self.proposed[name]
        if grounds(planned_against) == grounds(self.model.state):
            self.carry_out(name)
        else:
            with raises_errno(errno.EAGAIN):
                self.table.approve(name)
            self.note_proposal(name, file)

    @rule()
    def remount(self):
        self.mount.remount()

    def draw_batch(self, data):
        return data.draw(st.sampled_from(range(self.model.batch, self.model.first_kept - 1, -1)))

    @rule(data=st.data())
    def restore(self, data):
        batch = self.draw_batch(data)
        self.table.command(f"restore {batch}")
        self.model.add_batch(self.model.states[batch])

    def undoable(self):
        return [batch for batch, _ in self.model.state.deliveries if batch > self.model.first_kept]

    @precondition(undoable)
    @rule(data=st.data())
    def undo(self, data):
        batch = data.draw(st.sampled_from(self.undoable()))
        self.table.command(f"undo {batch}")
        self.model.undo(batch)

    @precondition(lambda self: self.model.batch > self.model.first_kept + 5)
    @rule(data=st.data())
    def expire(self, data):
        self.model.first_kept = self.draw_batch(data)
        self.table.command(f"expire {self.model.first_kept}")
        self.model.add_batch()

    @invariant()
    def the_table_and_its_files_are_the_models(self):
        assert self.table.text() == format_csv(self.model.table_after(self.model.batch))
        assert self.table.last_batch()["batch"] == str(self.model.batch)
        assert self.table.names("review") == sorted(self.proposed)
        staged = {name: self.table.text(f"staging/{name}") for name in self.table.names("staging")}
        assert staged == {name: file.text for name, file in self.staged.items()}

    @invariant()
    def replaying_the_changes_gives_the_table(self):
        start = self.model.states[max(1, self.model.first_kept - 1)]
        rows = {key: self.model.fields(row) for key, row in start.rows.items()}
        order = []
        for kind, batch, _, *fields in self.table.rows("changes.csv")[1:]:
            key = int(fields[0])
            order.append((int(batch), key))
            if kind in ("delete", "update_preimage"):
                assert rows.pop(key) == fields
            else:
                assert key not in rows
                rows[key] = fields
        assert order == sorted(order)
        assert [rows[key] for key in sorted(rows)] == self.table.rows()[1:]

    @invariant()
    def the_history_is_the_models(self):
        assert [row[2:] for row in self.table.rows("history.csv")[1:]] == [
            [str(start), str(end), *self.model.fields(row)]
            for _, start, end, row in self.model.versions()
        ]

    @invariant()
    def keys_agree_with_the_table(self):
        header, *history = self.table.rows("history.csv")
        for key in (0, 1, 2, 5, 40, 99):
            versions = [row for row in history if row[4] == str(key)]
            if versions:
                assert self.table.rows(f"keys/{key}/history.csv") == [header, *versions]
            if row := self.model.state.rows.get(key):
                assert self.table.rows(f"keys/{key}/current.csv")[1:] == [self.model.fields(row)]
            else:
                assert not (self.table / f"keys/{key}/current.csv").exists()

    @invariant()
    def the_partitions_divide_the_table(self):
        wanted = {}
        for row in self.model.state.rows.values():
            name = "part=" + row.get("part", "__HIVE_DEFAULT_PARTITION__")
            wanted.setdefault(name, [self.model.columns]).append(self.model.fields(row))
        assert self.table.names("partitions") == sorted(wanted)
        for name, rows in wanted.items():
            assert self.table.rows(f"partitions/{name}/current.csv") == rows

    @rule()
    def look_back(self):
        """Each kept batch shows the table as it was, and a key's plan is its part of theirs."""
        decisions = []
        for line in self.table.dicts("audit.csv")[self.model.first_kept - 1:]:
            batch = line["batch"]
            wanted = format_csv(self.model.table_after(int(batch)))
            assert self.table.text(f"batches/{batch}/current.csv") == wanted
            if line["status"] == "applied":
                plan = self.table.rows(f"batches/{batch}/plan.csv")
                decisions += [[batch, line["file"], *row] for row in plan if row[0] == "1"]
        if decisions:
            assert self.table.rows("keys/1/plan.csv")[1:] == decisions
        for view in self.table.path.glob("*.*"):
            assert view.stat().st_size == len(view.read_bytes())


@pytest.mark.threads
@pytest.mark.parametrize("snapshot", [False, True], ids=["upsert", "snapshot"])
@pytest.mark.parametrize("sequenced", [True, False], ids=["sequenced", "by arrival"])
def test_a_table_follows_the_model(sequenced, snapshot):
    run_state_machine_as_test(
        lambda: TableLife(Rules(sequenced, snapshot)),
        settings=settings(max_examples=settings().max_examples // 4, stateful_step_count=30),
    )
