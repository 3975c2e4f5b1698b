"""Random lives of a table, with every view compared with the model's after every step."""

import contextlib
import copy
import errno
import pathlib
import re
import shutil
import tempfile

import pytest
from harness import (
    EAGER,
    ROW_COUNTS,
    Mount,
    Table,
    add_converter,
    format_csv,
    raises_errno,
    thaw,
    upsertfs,
)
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
from model import Model, Remembered
from model_files import HEADERS, NAMES, RUNS, VALUES, File, Parts, contents, remove
from model_review import changes_between, changes_of_plan, check_review, count_emptied
from model_rules import PART_LINES, SLASHED_DATE, WIDTHS, Rules

OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "snapshot": st.booleans(),
        "soft": st.booleans(),
        "default": st.sampled_from(["none", "other", ""]),
        "date_order": st.sampled_from(["dmy", "mdy"]),
        "has_null_word": st.booleans(),
        "a_has_null_word": st.booleans(),
        "maps_c_to_b": st.booleans(),
        "leaves_out_q": st.booleans(),
        "computes_tag": st.booleans(),
        "looks_up_n": st.booleans(),
        "partial": st.booleans(),
        "has_keep_word": st.booleans(),
        "holds_emptying": st.booleans(),
        "renames_day": st.booleans(),
        "day_type": st.sampled_from(["date", "timestamp"]),
        "new_columns": st.sampled_from(["add", "ignore"]),
    },
)


class RenamedTable(Table):
    """The model knows a column by one name, whichever the table has for it."""

    def text(self, view="current.csv"):
        return re.sub(r"\bdue\b", "day", super().text(view))


class TableLife(RuleBasedStateMachine):
    def __init__(self, rules, thresholds, paths):
        super().__init__()
        self.cleanup = contextlib.ExitStack()
        folder = self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="upsertfs-"))
        folder = pathlib.Path(folder)
        self.mount = Mount(folder, thresholds,
                           add_converter(folder / "converters", "swap", "exec tr a-zA-Z A-Za-z"))
        self.is_old = False  # a store of format 1 or 2, which reads only plain CSV
        self.cleanup.callback(lambda: paths.update(self.mount.paths_taken()))
        self.table = self.allowed = None
        self.model = Model(rules)
        self.staged = {}  # name -> File
        self.proposed = {}  # name -> (File, the grounds of its plan)
        self.first_read = {}  # batch -> {view: bytes}, which compaction must not change
        self.follower = self.follower_model = None
        self.has_taken_back = False  # since the follower came
        self.follows_as_read = self.has_erased = False

    def teardown(self):
        self.cleanup.close()

    def make_file(self, name, header, runs):
        """Gives a name that the table can read, and a file for it."""
        stem, kind = name.split(".")
        rules = self.model.rules
        form = rules.form.replace("named", "csv")
        header = header + ["part"] * (rules.scoped and "part" not in header)
        header = list(WIDTHS) if form == "fixed" else header
        if rules.takes_parts and (kind == "parts" or (kind, form) == ("tar", "csv")):
            return name, Parts(kind, form, header, runs)
        if self.is_old or form != "csv" or kind in ("parts", "tar"):
            name, kind = f"{stem}.csv", form
        return name, File(kind, header, has_currency=not self.is_old).plus(runs)

    def fit_store(self, rules):
        return rules.for_old_store() if self.is_old else rules.made_sensible()

    def put(self, name, data, mode="wb"):
        if isinstance(data, dict):
            remove(self.table / name)
            (self.table / name).mkdir()
            for part in data:
                self.table.write(f"{name}/{part}", data[part])
        elif self.model.rules.settles:
            self.put_in_pieces(name, data)
        else:
            self.table.write(name, data, mode)

    def put_in_pieces(self, name, data):
        """As behind a file server: the pieces come in any order, and each is closed."""
        temporary = self.table / "staging/.upload"
        temporary.touch()
        for start in reversed(range(0, len(data), len(data) // 3 + 1)):
            with open(temporary, "r+b") as file:
                file.seek(start)
                file.write(data[start:start + len(data) // 3 + 1])
        remove(self.table / name)
        temporary.rename(self.table / name)

    def check_plan(self, delivery):
        """The newest batch must be the model's plan for `delivery`, in its state so far."""
        reading = self.model.read(delivery)
        wanted = []
        for key, decision in self.model.state.plan(reading).items():
            changed = ";".join(name for name in reading.columns if name in decision.changed)
            line = decision.line and decision.line % PART_LINES
            wanted.append([*key, decision.action, changed, line, decision.duplicates])
        got = [row[:5 + reading.rules.numbered] for row in self.table.rows("plan.csv")[1:]]
        assert got == [list(map(str, row)) for row in wanted]

        rejected = [line % PART_LINES for line, row in reading.rows() if reading.is_rejected(row)]
        assert self.table.select("batches/latest/rejects.csv", "line") == list(map(str, rejected))
        batch = self.table.last_batch()
        assert int(batch["rows"]) == sum(int(batch[name]) for name in ROW_COUNTS)
        assert int(batch["rows"]) == len(reading.rows())
        self.first_read[batch["batch"]] = self.read_batch(batch["batch"])
        if batch["status"] == "applied" or not self.is_old:
            check_review(self.table, self.changes(delivery), reading.columns)
            assert len(self.table.rows("batches/latest/to_fix.csv")[1:]) == len(rejected)

    def read_batch(self, batch):
        paths = [self.table / "batches" / batch / view for view in ("plan.csv", "source")]
        return {path.name: path.read_bytes() for path in paths}

    def changes(self, delivery):
        state = self.model.state
        return changes_of_plan(state.rows, state.plan(self.model.read(delivery)))

    def note_applied(self, delivery):
        self.check_plan(delivery)
        self.model.deliver(delivery)
        self.feed_follower(delivery)

    def feed_follower(self, delivery):
        if self.follower and ((delivery.is_approved and self.follows_as_read)
                              or not self.follower_model.read(delivery).rejects_all()):
            self.follower_model.deliver(delivery)

    def note_staged(self, name, file):
        file.batch = self.model.batch
        self.staged[name] = file

    def write(self, path, data, mode, delivery, in_review):
        """Tells whether the delivery was applied. Else `in_review` is held, and thrown away."""
        is_held = self.model.read(delivery).rejects_all() or (
            self.model.rules.holds_emptying and count_emptied(self.changes(delivery), "a") > 2)
        try:
            self.put(path, data, mode)
        except OSError as error:
            assert (error.errno, self.table.last_batch()["status"]) == (errno.EBADMSG, "held")
            assert is_held or self.model.read(delivery).is_snapshot()
            self.check_plan(in_review.delivery)
            self.model.add_batch()
            (held,) = set(self.table.names("review")) - self.proposed.keys()
            assert contents(self.table / "review" / held) == in_review.data
            remove(self.table / "review" / held)
            return False
        assert not is_held
        self.note_applied(delivery)
        return True

    @initialize(
        start=st.sampled_from(["named", "named", "fixed", "converted", "format-1", "format-2"]),
        header=HEADERS,
        value=VALUES,
        options=OPTIONS,
        width=st.sampled_from([7, 700]),
    )
    def fill(self, start, header, value, options, width):
        rules = self.model.rules
        self.is_old = start.startswith("format") and rules == Rules(rules.sequenced, rules.snapshot)
        if self.is_old:
            thaw(start, self.mount.store.parent)
            self.model.rules = self.model.rules.for_old_store()
        elif not start.startswith("format"):
            self.model.rules = rules._replace(form=start)
        self.cleanup.enter_context(self.mount)
        self.allowed = self.mount.table(
            "CREATE TABLE allowed (n int PRIMARY KEY) DELETE WHEN gone", "allowed")
        self.allow({7})
        self.table = RenamedTable(self.mount.table(self.model.rules.schema()).path)
        run = {"keys": range(100), "kind": "live", "n": 3, "part": "p", "day": SLASHED_DATE}
        self.deliver("a.csv", header, [run | {"values": [("f", width), value, value, value]}])
        self.redefine(options)
        if self.mount.thresholds:
            self.compact()

    @rule(name=NAMES, header=HEADERS, runs=RUNS)
    def deliver(self, name, header, runs):
        name, file = self.make_file(name, header, runs)
        self.staged.pop(name, None)
        if self.write(f"staging/{name}", file.data, "wb", file.delivery, file):
            self.note_staged(name, file)

    @precondition(lambda self: not self.is_old)
    @rule(name=NAMES.filter(lambda name: "parts" not in name), header=HEADERS, runs=RUNS)
    def upload(self, name, header, runs):
        self.redefine({"settles": True})
        self.deliver(name, header, runs)
        self.redefine({"settles": False})

    @precondition(lambda self: not self.is_old and not self.has_numbered_table())
    @rule(header=HEADERS, runs=RUNS)
    def fix(self, header, runs):
        file = File("csv", header, has_currency=True).plus(runs)
        file.delivery = file.delivery._replace(is_fix=True)
        self.write("fixes/f.csv", file.data, "wb", file.delivery, file)

    def has_numbered_table(self):
        return any(model and model.rules.numbered for model in (self.model, self.follower_model))

    def appendable(self):
        return sorted(name for name, file in self.staged.items()
                      if file.kind not in ("xlsx", "zip", "parts", "tar"))

    @precondition(appendable)
    @rule(data=st.data(), runs=RUNS)
    def deliver_again_with_more(self, data, runs):
        name = data.draw(st.sampled_from(self.appendable()))
        file = self.staged.pop(name).plus(runs[:1])
        if self.write(f"staging/{name}", file.data, "wb", file.delivery, file):
            self.note_staged(name, file)

    @precondition(appendable)
    @rule(data=st.data(), runs=RUNS)
    def append(self, data, runs):
        name = data.draw(st.sampled_from(self.appendable()))
        old = self.staged[name]
        new = old.plus(runs)
        if self.model.rules.snapshot or old.kind == "converted":
            delivery, in_review = new.delivery._replace(extends=old.batch), new
        else:
            delivery = new.delivery._replace(rows=new.delivery.rows[len(old.delivery.rows):],
                                             earlier=old.delivery.rows)
            in_review = File(old.kind, delivery.header, has_currency=old.has_currency).plus(runs)
        if self.model.rules.numbered:
            in_review = new
        if self.write(f"staging/{name}", new.data.removeprefix(old.data), "ab", delivery,
                      in_review):
            self.note_staged(name, new)
        elif self.model.rules.numbered and not (self.table / "staging" / name).exists():
            del self.staged[name]

    @rule(name=NAMES, header=HEADERS, runs=RUNS, now=st.booleans())
    def propose(self, name, header, runs, now):
        name, file = self.make_file("p" + name, header, runs)
        self.put(f"review/{name}", file.data)
        assert self.table.last_batch()["status"] == "proposed"
        self.note_proposal(name, file)
        if now:
            previewed = self.table.text("plan.csv")
            self.carry_out(name)
            assert self.table.text("plan.csv") == previewed

    def grounds(self, file):
        """All that an approval depends on."""
        state = self.model.state
        return self.model.rules, [
            (
                key,
                decision.action,
                format_csv([self.model.fields(state.rows.get(key, {}))]).rstrip(",\n"),
                decision.action == "late" and state.remembered.get(key, Remembered()).sequence,
            )
            for key, decision in state.plan(self.model.read(file.delivery)).items()
        ]

    def note_proposal(self, name, file):
        self.check_plan(file.delivery)
        self.model.add_batch()
        self.proposed[name] = (file, self.grounds(file))

    def rename_into_staging(self, name, file):
        if file.kind == "parts" and self.staged.pop(name, None):
            remove(self.table / "staging" / name)
        self.table.approve(name)

    def carry_out(self, name):
        file, _ = self.proposed.pop(name)
        self.rename_into_staging(name, file)
        self.note_applied(file.delivery._replace(is_approved=True))
        self.note_staged(name, file)

    @precondition(lambda self: self.proposed)
    @rule(data=st.data())
    def approve(self, data):
        name = data.draw(st.sampled_from(sorted(self.proposed)))
        file, grounds = self.proposed[name]
        if grounds == self.grounds(file):
            self.carry_out(name)
        else:
            with raises_errno(errno.EAGAIN):
                self.rename_into_staging(name, file)
            self.note_proposal(name, file)

    @rule(refused=st.sets(st.integers(0, 12), max_size=6))
    def allow(self, refused):
        self.allowed.deliver("n,gone\n" + "".join(f"{n},{n in refused}\n" for n in range(13)))
        for model in filter(None, [self.model, self.follower_model]):
            model.allowed = frozenset(range(13)) - refused

    @rule()
    def remount(self):
        self.mount.remount()

    @rule()
    def compact(self):
        self.mount.stop()
        self.mount.compact()
        self.mount.start()

    @precondition(lambda self: not self.is_old and not self.has_numbered_table()
                  and not self.model.rules.scoped)  # where some undos are then refused
    @rule(number=st.integers(0, 8))
    def erase(self, number):
        for inbox in "staging", "review":
            for name in self.table.names(inbox):
                remove(self.table / inbox / name)
        self.staged, self.proposed, self.first_read = {}, {}, {}
        was_known = (self.table / f"keys/{number}").exists()
        self.mount.stop()
        erased = self.mount.run("erase", "t", "id", number)
        assert erased.returncode == 0, erased.stderr
        self.mount.start()
        for model in filter(None, [self.model, self.follower_model]):
            model.erase((number,))
        self.model.add_batch()
        self.model.last_erasure = self.model.batch if was_known else self.model.last_erasure
        self.has_erased = True

    @rule(dice=st.randoms(use_true_random=True))
    def repair(self, dice):
        """A copy is damaged, and takes the store's place if its repair says that all is there."""
        store = self.mount.store
        damaged, repaired = store.with_name("damaged"), store.with_name("repaired")
        self.mount.stop()
        shutil.copytree(store, damaged)
        with open(dice.choice([damaged / "data.mdb", *sorted(damaged.glob("segment-*"))]),
                  "r+b") as file:
            size = file.seek(0, 2)
            start = file.seek(dice.randrange(0, size, 4096))
            file.write(bytes(min(4096, size - start)))
        done = upsertfs("repair", damaged, repaired)
        assert done.returncode == (b"lost: " in done.stdout), done.stdout + done.stderr
        assert b"fails its check" not in done.stderr
        assert b"run again" not in done.stdout
        shutil.rmtree(damaged)
        if done.returncode == 0:
            store.rename(damaged)
            repaired.rename(store)
        shutil.rmtree(repaired if done.returncode else damaged)
        self.mount.start()
        if int(self.table.last_batch()["batch"]) > self.model.batch:
            self.model.add_batch()

    @rule()
    def upgrade(self):
        self.mount.stop()
        self.mount.upgrade()
        self.is_old = False
        self.mount.start()

    @rule(options=OPTIONS)
    def redefine(self, options):
        rules = self.fit_store(self.model.rules._replace(**options))
        if rules.schema() != self.model.rules.schema():
            self.table.define(rules.schema())
            self.model.define(rules)

    def droppable(self):
        return [name for name in self.model.names() if name not in self.model.rules.named()]

    @precondition(droppable)
    @rule(data=st.data())
    def drop_column(self, data):
        name = data.draw(st.sampled_from(self.droppable()))
        self.table.command(f"drop column {name}")
        self.model.drop_column(name)

    @precondition(lambda self: not self.follower and self.model.first_kept == 1)
    @rule(options=OPTIONS, sequenced=st.booleans(), numbered=st.booleans(), as_read=st.booleans())
    def add_follower(self, options, sequenced, numbered, as_read):
        as_read &= not self.is_old
        numbered &= not self.has_erased
        numbered &= not any(each.reading.delivery.is_fix for each in self.model.state.applied)
        rules = Rules(sequenced, **options, versions=sequenced, numbered=numbered)
        rules = self.fit_store(rules._replace(snapshot=False, holds_emptying=False))
        self.follower = RenamedTable(self.mount.table(name="follower").path)
        self.follower.write("schema.sql", rules.schema() + "FROM t" + " AS READ" * as_read)
        self.follower_model = Model(rules)
        self.follows_as_read = as_read or self.model.rules.form != "named"
        self.follower_model.allowed = self.model.allowed
        for applied in self.model.state.applied:
            self.feed_follower(applied.reading.delivery)

    def draw_batch(self, data):
        return data.draw(st.sampled_from(range(self.model.batch, self.model.first_kept - 1, -1)))

    @rule(data=st.data())
    def restore(self, data):
        batch = self.draw_batch(data)
        self.table.command(f"restore {batch}")
        self.model.restore(batch)
        self.has_taken_back = bool(self.follower)

    def undoable(self):
        batches = [applied.batch for applied in self.model.state.applied]
        return [batch for batch in batches if batch >= self.model.first_kept]

    @precondition(undoable)
    @rule(data=st.data())
    def undo(self, data):
        """Or rereads, which is much the same; and perhaps plans that first."""
        batch = data.draw(st.sampled_from(self.undoable()))
        verb = "undo" if self.is_old else data.draw(st.sampled_from(["undo", "undo", "reread"]))
        if not getattr(self.model, f"can_{verb}")(batch):
            with raises_errno(errno.EINVAL):
                self.table.command(f"{verb} {batch}")
            self.model.add_batch()
            return
        if not self.is_old and data.draw(st.booleans()):
            outcome = copy.deepcopy(self.model)
            getattr(outcome, verb)(batch)
            planned = self.table.command(f"plan {verb} {batch}")
            assert (planned["status"], int(planned["table_rows"])) == (
                "proposed", len(outcome.state.rows))
            check_review(self.table, changes_between(self.model.state.rows, outcome.state.rows),
                         outcome.names())
            self.model.add_batch()
        self.table.command(f"{verb} {batch}")
        getattr(self.model, verb)(batch)
        self.has_taken_back = bool(self.follower)

    @precondition(undoable)
    @rule(data=st.data(), options=OPTIONS, header=HEADERS, runs=RUNS)
    def undo_after_changes(self, data, options, header, runs):
        """These steps would seldom meet by chance."""
        self.deliver("c.csv", header, runs)
        self.allow({run["n"] for run in runs} & self.model.allowed)
        self.redefine(options)
        if self.droppable() and data.draw(st.booleans()):
            self.drop_column(data)
        self.undo(data)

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
        staged = {path.name: contents(path) for path in (self.table / "staging").iterdir()}
        assert staged == {name: file.data for name, file in self.staged.items()}

    @invariant()
    def the_follower_has_had_each_file_once(self):
        if self.follower:
            model = self.follower_model
            assert self.follower.text() == format_csv(model.table_after(model.batch))
            assert ("Its leader" in self.follower.text("status.txt")) == self.has_taken_back

    @invariant()
    def replaying_the_changes_gives_the_table(self):
        start = self.model.states[max(1, self.model.first_kept - 1)]
        rows = {key: self.model.fields(row) for key, row in start.rows.items()}
        order = []
        for kind, batch, _, *fields in self.table.rows("changes.csv")[1:]:
            key = self.model.key_of(fields)
            order.append((int(batch), key))
            if kind in ("delete", "update_preimage"):
                assert rows.pop(key) == fields
            else:
                assert key not in rows
                rows[key] = fields
        assert order == sorted(order)
        assert [rows[key] for key in sorted(rows)] == self.table.rows()[1:]

    @invariant()
    def the_column_has_its_name(self):
        header = (self.table / "create.sql").read_text()
        assert ('"due"' in header, '"day"' in header) == (self.model.rules.renames_day,
                                                          not self.model.rules.renames_day)

    @rule(data=st.data())
    def ask_what_changed(self, data):
        batch = data.draw(st.integers(0, self.model.batch))
        view = f"since/{batch}/changes.csv"
        if 0 < batch < max(self.model.first_kept - 1, self.model.last_erasure):
            assert not (self.table / view).exists()
            return
        lines = self.table.rows(view)[1:]
        assert [[kind, *fields] for kind, _, _, *fields in lines] == list(
            self.model.net_changes(batch))
        assert {line[1] for line in lines} <= {str(self.model.batch)}

    @invariant()
    def the_history_is_the_models(self):
        assert [row[2:] for row in self.table.rows("history.csv")[1:]] == [
            [str(start), str(end), *self.model.fields(row)]
            for _, start, end, row in self.model.history()
        ]

    @invariant()
    def the_versions_are_the_models(self):
        for table, model in (self.table, self.model), (self.follower, self.follower_model):
            if table and model.rules.versions:
                assert table.rows("versions.csv")[1:] == model.versions_by_sequence()

    def key_and_directory(self, number):
        key = (number, 1)[:1 + self.model.rules.numbered]
        return key, "keys/" + ",".join(map(str, key))

    @invariant()
    def keys_agree_with_the_table(self):
        views = {"history.csv": 4} | ({"versions.csv": 2} if self.model.rules.versions else {})
        keys = dict(map(self.key_and_directory, (0, 1, 2, 5, 40, 99)))
        for view, width in views.items():
            header, *lines = self.table.rows(view)
            for key, directory in keys.items():
                if own := [line for line in lines if self.model.key_of(line[width:]) == key]:
                    assert self.table.rows(f"{directory}/{view}") == [header, *own]
        for key, directory in keys.items():
            if row := self.model.state.rows.get(key):
                assert self.table.rows(f"{directory}/current.csv")[1:] == [self.model.fields(row)]
            else:
                assert not (self.table / directory / "current.csv").exists()

    @invariant()
    def the_partitions_divide_the_table(self):
        wanted = {}
        for row in self.model.state.rows.values():
            fields = self.model.fields(row)
            name = "part=" + (fields[2] or "__HIVE_DEFAULT_PARTITION__")
            wanted.setdefault(name, [self.model.names()]).append(fields)
        assert self.table.names("partitions") == sorted(wanted)
        for name, rows in wanted.items():
            assert self.table.rows(f"partitions/{name}/current.csv") == rows

    @rule()
    def look_back(self):
        """Each kept batch shows the table as it was, and a key's plan is its part of theirs."""
        key, directory = self.key_and_directory(1)
        decisions = []
        for line in self.table.dicts("audit.csv")[self.model.first_kept - 1:]:
            batch = line["batch"]
            wanted = format_csv(self.model.table_after(int(batch)))
            assert self.table.text(f"batches/{batch}/current.csv") == wanted
            assert batch not in self.first_read or self.read_batch(batch) == self.first_read[batch]
            if line["status"] == "applied":
                plan = self.table.rows(f"batches/{batch}/plan.csv")
                decisions += [[batch, line["file"], *row] for row in plan
                              if row[:len(key)] == list(map(str, key))]
        if decisions:
            assert self.table.rows(f"{directory}/plan.csv")[1:] == decisions
        for view in self.table.path.glob("*.*"):
            assert view.stat().st_size == len(view.read_bytes())


def run_lives(rules, is_shrunk):
    thresholds = f"small=1,sample=2,chunk=200,spill=20000,block=600,{EAGER}" if is_shrunk else ""
    paths = set()
    # Hypothesis keeps its first ten examples to a step or two.
    count = 10 + settings().max_examples // 6
    run_state_machine_as_test(
        lambda: TableLife(rules, thresholds, paths),
        settings=settings(max_examples=count, stateful_step_count=30),
    )
    assert not is_shrunk or paths >= {"large", "chunk", "merge threads", "segment rewrite",
                                      "plan delta", "packed rows", "trim"}


@pytest.mark.threads
@pytest.mark.parametrize("snapshot", [False, True], ids=["upsert", "snapshot"])
@pytest.mark.parametrize("sequenced", [True, False], ids=["sequenced", "by arrival"])
@pytest.mark.parametrize("is_shrunk", [pytest.param(False, marks=pytest.mark.slow), True],
                         ids=["usual", "shrunk"])
def test_a_table_follows_the_model(sequenced, snapshot, is_shrunk):
    run_lives(Rules(sequenced, snapshot), is_shrunk)


@pytest.mark.slow
@pytest.mark.threads
@pytest.mark.parametrize("rules", [
    Rules(True, snapshot=True, scoped=True),
    Rules(True, partial=True, versions=True),
    Rules(True, versions=True, numbered=True),
    Rules(False, scoped=True, numbered=True),
], ids=["scoped", "partial versions", "numbered versions", "scoped and numbered"])
def test_other_ways_to_merge_follow_the_model(rules):
    run_lives(rules, is_shrunk=True)
