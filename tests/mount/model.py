"""What a keyed table should do with its files, in the plainest terms, to hold the product to."""

import dataclasses
from typing import NamedTuple

DEFAULTS = {"a": "none"}
BAD_NUMBER = "many"


class Rules(NamedTuple):
    sequenced: bool
    snapshot: bool

    def schema(self):
        return f"""
            CREATE TABLE t (id int, n int, part text, a text DEFAULT '{DEFAULTS["a"]}')
            PRIMARY KEY id {"SEQUENCE BY n" if self.sequenced else ""}
            DELETE WHEN gone
            PARTITIONED BY part
            WITH (load = '{"snapshot" if self.snapshot else "upsert"}',
                  max_reject_percent = 100, max_delete_percent = 100)
        """


class Delivery(NamedTuple):
    header: list
    rows: list  # of (line, {column: value})


class Decision(NamedTuple):
    action: str
    after: dict | None  # the key's row, once the plan is carried out
    changed: set = frozenset()
    line: int | str = ""
    duplicates: int = 0
    sequence: int | None = None  # to be remembered


@dataclasses.dataclass(frozen=True)
class State:
    """A row leaves out its empty columns, so that a new column changes no row."""

    rules: Rules
    rows: dict = dataclasses.field(default_factory=dict)
    remembered: dict = dataclasses.field(default_factory=dict)
    deliveries: tuple = ()  # of (batch, Delivery): those that made this state

    def plan(self, delivery):
        candidates = {}
        for line, row in delivery.rows:
            if not is_rejected(row):
                candidates.setdefault(int(row["id"]), []).append((self.sequence(row), line, row))
        plan = {}
        for key, rivals in candidates.items():
            sequence, line, row = max(rivals)
            plan[key] = self.classify(key, row)._replace(
                line=line, duplicates=len(rivals) - 1, sequence=sequence
            )
        if self.rules.snapshot:
            present = {int(row["id"]) for _, row in delivery.rows if row["id"]}
            plan |= {key: Decision("delete_candidate", None) for key in self.rows.keys() - present}
        return dict(sorted(plan.items()))

    def sequence(self, row):
        return int(row["n"]) if self.rules.sequenced else 0

    def classify(self, key, row):
        stored = self.rows.get(key)
        if self.sequence(row) < self.remembered.get(key, 0):
            return Decision("late", stored)
        if row["gone"] == "1":
            return Decision("delete_candidate", None)
        lacking = DEFAULTS if stored is None or self.rules.snapshot else stored
        after = {name: value for name, value in (lacking | row).items() if value and name != "gone"}
        if stored is None:
            return Decision("insert", after)
        changed = {name for name in stored | after if stored.get(name) != after.get(name)}
        changed -= {"n"} if self.rules.sequenced else set()
        return Decision("update", after, changed) if changed else Decision("unchanged", stored)

    def apply(self, batch, delivery):
        rows, remembered = dict(self.rows), dict(self.remembered)
        for key, decision in self.plan(delivery).items():
            rows[key] = decision.after
            if decision.action != "late" and decision.sequence is not None:
                remembered[key] = decision.sequence
        live = {key: row for key, row in sorted(rows.items()) if row}
        return State(self.rules, live, remembered, (*self.deliveries, (batch, delivery)))


def is_rejected(row):
    return not row["id"] or row["n"] == BAD_NUMBER


class Model:
    """A table with its past: the state, and the columns, after each batch."""

    def __init__(self, rules):
        self.columns = ["id", "n", "part", "a"]
        self.states = {1: State(rules)}
        self.columns_after = {1: self.columns}
        self.first_kept = 1

    @property
    def batch(self):
        return len(self.states)

    @property
    def state(self):
        return self.states[self.batch]

    def add_batch(self, state=None):
        """Without a state, it is a batch that changes nothing."""
        self.states[self.batch + 1] = state or self.state
        self.columns_after[self.batch] = self.columns

    def columns_with(self, delivery):
        new = [name for name in delivery.header if name not in [*self.columns, "gone"]]
        return self.columns + new

    def deliver(self, delivery):
        self.columns = self.columns_with(delivery)
        self.add_batch(self.state.apply(self.batch + 1, delivery))

    def undo(self, undone):
        """Starts from nothing, and delivers every file but one."""
        files = [(batch, delivery) for batch, delivery in self.state.deliveries if batch != undone]
        state = self.states[1]
        for batch, delivery in files:
            if batch < undone:
                state = state.apply(batch, delivery)
        self.add_batch(state)
        for batch, delivery in files:
            if batch > undone:
                self.deliver(delivery)

    def fields(self, row, columns=None):
        return [row.get(name, "") for name in columns or self.columns]

    def table_after(self, batch):
        columns = self.columns_after[batch]
        return [columns, *(self.fields(row, columns) for row in self.states[batch].rows.values())]

    def versions(self):
        """Every version that has not expired, as (key, from batch, to batch or "", row)."""
        versions, since = [], {}
        for batch in range(2, self.batch + 1):
            old, new = self.states[batch - 1].rows, self.states[batch].rows
            for key in old.keys() | new.keys():
                if old.get(key) != new.get(key):
                    if key in old and batch >= self.first_kept:
                        versions.append((key, since[key], batch, old[key]))
                    since[key] = batch
        versions += [(key, since[key], "", row) for key, row in self.state.rows.items()]
        return sorted(versions, key=lambda version: version[:2])
