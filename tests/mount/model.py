"""What a keyed table should do with its files, in the plainest terms, to hold the product to."""

import collections
import dataclasses
import itertools
from typing import NamedTuple

from model_rules import BAD_NUMBER, DECLARED, FLAG, Rules, spell_day


class Column(NamedTuple):
    """A column that is dropped and comes back is another, though it has the same name."""

    name: str
    serial: int


class Delivery(NamedTuple):
    header: list
    rows: list  # of (line, {name: value})
    extends: int | None = None  # for an append that delivers its whole file: that file's batch
    earlier: list = []  # for any other append: the rows that its file had
    is_fix: bool = False
    is_approved: bool = False


class Remembered(NamedTuple):
    sequence: int = -1
    given: dict | None = None  # in a partial table: Column -> the sequence that gave its value
    deleted: int = -1

    def moved(self, targets):
        return self._replace(given=self.given and moved(self.given, targets))


class Version(NamedTuple):
    values: dict | None  # None for a delete
    inherits: bool = True


class Decision(NamedTuple):
    action: str
    after: dict | None  # the key's row, once the plan is carried out
    changed: set = frozenset()  # of names
    line: int | str = ""
    duplicates: int = 0
    remembered: "Remembered | None" = None


class Reading(NamedTuple):
    """A delivery under the definition and the columns of its time."""

    delivery: Delivery
    rules: Rules
    columns: dict  # name -> Column, or None once that has been dropped
    original: int  # the batch that first delivered it
    allowed: frozenset  # the keys of the table that EXPECT looks in
    day_type: str  # the table's, which a replay may find changed
    erased: dict  # likewise: key -> the highest sequence that it had
    earlier_plan: dict | None = None

    def is_snapshot(self):
        return self.rules.snapshot and not self.delivery.is_fix

    def rows(self):
        rows, seen = [], collections.Counter()
        for line, row in [(None, row) for _, row in self.delivery.earlier] + self.delivery.rows:
            if not (self.rules.leaves_out_q and row.get("part") == "q"):
                seen[row["id"]] += 1
                number = {"nth": str(seen[row["id"]])} if self.rules.numbered else {}
                rows.append((line, number | row))
        return [(line, row) for line, row in rows if line]

    def rivals(self):
        """Each key's good rows, as (sequence, line, row), from the lowest up."""
        rivals = {}
        for line, row in self.rows():
            if not self.is_rejected(row):
                sequence = int(row["n"]) if self.rules.sequenced else 0
                rivals.setdefault(key_of(row), []).append((sequence, line, row))
        return {key: sorted(each) for key, each in rivals.items()}

    def regions(self):
        return {row["part"] for _, row in self.rows()
                if not self.is_rejected(row) and (row["part"] or row["gone"] != "1")}

    def defaults(self):
        return self.values({"a": self.rules.default})

    def is_rejected(self, row):
        if not row["id"] or row["n"] == BAD_NUMBER:
            return True
        return self.rules.looks_up_n and row["gone"] != "1" and int(row["n"]) not in self.allowed

    def count_rejected(self):
        return sum(self.is_rejected(row) for _, row in self.rows())

    def rejects_all(self):
        return 0 < self.count_rejected() == len(self.rows())

    def values(self, named):
        values = {self.columns[name]: named[name] for name in named if self.columns.get(name)}
        return retyped(values, self.day_type)

    def without(self, key):
        def others(rows):
            return [(line, row) for line, row in rows if row["id"] != str(key[0])]

        rows, earlier = others(self.delivery.rows), others(self.delivery.earlier)
        return self._replace(delivery=self.delivery._replace(rows=rows, earlier=earlier))


class Applied(NamedTuple):
    batch: int
    reading: Reading
    before: "State"  # without its own list of these


def key_of(row):
    return tuple(int(row[name]) for name in ("id", "nth") if name in row)


def moved(row, targets):
    return {targets[column]: row[column] for column in row if column in targets}


def retyped(row, day_type):
    return {column: spell_day(value, day_type) if column.name == "day" else value
            for column, value in row.items()}


def without(by_key, key):
    return {other: each for other, each in by_key.items() if other != key}


def filled(row):
    return {column: value for column, value in row.items() if value}


def differing(old, new):
    return {column.name for column in old | new if old.get(column) != new.get(column)}


@dataclasses.dataclass(frozen=True)
class State:
    """A row leaves out its empty columns, so that a new column changes no row."""

    rows: dict = dataclasses.field(default_factory=dict)
    remembered: dict = dataclasses.field(default_factory=dict)
    versions: dict = dataclasses.field(default_factory=dict)  # (key, sequence) -> Version
    applied: tuple = ()  # the deliveries that made this state

    def plan(self, reading):
        plan = {}
        for key, rivals in reading.rivals().items():
            sequence, line, row = rivals[-1]
            state, erased = self, reading.erased.get(key, -1)
            if erased >= max(self.remembered.get(key, Remembered()).sequence, 0):
                if sequence <= erased:
                    plan[key] = Decision("late", self.rows.get(key), set(), line, len(rivals) - 1)
                    continue
                state = dataclasses.replace(self, remembered={key: Remembered(erased)})
            decision = state.classify(reading, key, sequence, row)
            if decision.action != "late":
                decision = decision._replace(remembered=Remembered(sequence))
            if reading.rules.partial:
                decision = state.combine(reading, key, rivals) or decision
            plan[key] = decision._replace(line=line, duplicates=len(rivals) - 1)
        if reading.is_snapshot():
            present = {key_of(row) for _, row in reading.rows() if row["id"]}
            if reading.rules.scoped:
                regions = reading.regions()
                present |= {key for key, row in self.rows.items()
                            if row.get(reading.columns["part"], "") not in regions}
            deletes = {key: self.delete(reading, key) for key in self.rows.keys() - present}
            plan |= {key: each for key, each in deletes.items() if each.after != self.rows[key]}
        return dict(sorted(plan.items()))

    def delete(self, reading, key):
        stored = self.rows.get(key)
        kept = stored and reading.rules.soft
        return Decision("delete_candidate", stored | reading.values({FLAG: "0"}) if kept else None)

    def combine(self, reading, key, rivals):
        """Lays partial rows over the stored one. None if no row is left, or nothing of them."""
        stored = self.rows.get(key)
        top, given, deleted = self.remembered.get(key, Remembered())
        deleted = deleted if stored else top
        given = dict.fromkeys(stored or {}, top) if given is None else dict(given)
        values, is_live, keeps = dict(stored or reading.defaults()), bool(stored), False
        for sequence, _, row in rivals:
            if sequence < deleted:
                continue
            if row["gone"] == "1":
                deleted, keeps = sequence, True
                values = values if reading.rules.sequenced else dict(reading.defaults())
                for column in [column for column in given if given[column] <= sequence]:
                    values[column] = reading.defaults().get(column, "")
                    del given[column]
            else:
                for column, value in reading.values(reading.rules.given(row)).items():
                    if sequence >= given.get(column, -1):
                        values[column], given[column], keeps = value, sequence, True
            if sequence >= top:
                top, is_live = sequence, row["gone"] != "1"
        if not is_live or not keeps:
            return None
        after = filled(values)
        changed = differing(stored, after) if stored else set()
        action = "update" if changed else "unchanged" if stored else "insert"
        return Decision(action, after, changed, remembered=Remembered(top, given, deleted))

    def versions_after(self, reading):
        """Rows that tie are laid over one another; but only a partial table's, within a batch."""
        versions = dict(self.versions)
        for key, rivals in reading.rivals().items() if reading.rules.versions else []:
            last = {rival[0]: rival for rival in rivals}
            for sequence, _, row in rivals if reading.rules.partial else last.values():
                if sequence <= reading.erased.get(key, -1):
                    continue
                old = versions.get((key, sequence), Version({}))
                values = (old.values or {}) | reading.values(reading.rules.given(row))
                versions[key, sequence] = Version(None if row["gone"] == "1" else values,
                                                  old.inherits and old.values is not None)
        return versions

    def classify(self, reading, key, sequence, row):
        stored = self.rows.get(key)
        if sequence < self.remembered.get(key, Remembered()).sequence:
            return Decision("late", stored)
        if row["gone"] == "1":
            return self.delete(reading, key)
        lacking = reading.defaults() if stored is None or reading.is_snapshot() else stored
        after = filled(lacking | reading.values(reading.rules.clean(row)))
        if stored is None:
            return Decision("insert", after)
        changed = differing(stored, after)
        changed -= {"n"} if reading.rules.sequenced else set()

        # The values of a dropped column are gone, but the earlier plan tells if they differed.
        if not changed and (earlier := (reading.earlier_plan or {}).get(key)):
            if any(reading.columns.get(name, True) is None for name in earlier.changed):
                changed = earlier.changed
        return Decision("update", after, changed) if changed else Decision("unchanged", stored)

    def apply(self, batch, reading):
        """Gives the next state, and the keys whose rows have a new version in it."""
        rows, remembered, plan = dict(self.rows), dict(self.remembered), self.plan(reading)
        for key, decision in plan.items():
            rows[key] = decision.after
            if decision.remembered:
                remembered[key] = decision.remembered
        applied = Applied(batch, reading._replace(earlier_plan=plan),
                          dataclasses.replace(self, applied=()))
        live = {key: row for key, row in sorted(rows.items()) if row}
        state = State(live, remembered, self.versions_after(reading), (*self.applied, applied))
        updated = {key for key, decision in plan.items() if decision.action == "update"}
        return state, updated | self.differences(state)

    def differences(self, other):
        return {key for key in self.rows | other.rows if self.rows.get(key) != other.rows.get(key)}

    def retyped(self, day_type):
        rows = {key: retyped(row, day_type) for key, row in self.rows.items()}
        return dataclasses.replace(self, rows=rows)

    def without(self, key):
        return State(
            without(self.rows, key),
            without(self.remembered, key),
            {place: each for place, each in self.versions.items() if place[0] != key},
            tuple(each._replace(reading=each.reading.without(key), before=each.before.without(key))
                  for each in self.applied),
        )

    def moved(self, targets):
        """The same state, with each column's values in its target. Without one, they go."""

        def rebind(each):
            columns = {name: targets.get(column) for name, column in each.reading.columns.items()}
            reading = each.reading._replace(columns=columns)
            return each._replace(reading=reading, before=each.before.moved(targets))

        return State(
            {key: moved(row, targets) for key, row in self.rows.items()},
            {key: each.moved(targets) for key, each in self.remembered.items()},
            {place: each._replace(values=each.values and moved(each.values, targets))
             for place, each in self.versions.items()},
            tuple(map(rebind, self.applied)),
        )


class Model:
    """A table with its past: the state, and the columns, after each batch."""

    def __init__(self, rules):
        self.serials = itertools.count()
        self.rules = rules
        self.columns = []
        self.columns = self.columns_with(rules.listed())
        self.states = {1: State()}
        self.columns_after = {1: self.columns}
        self.changed = {1: set()}
        self.first_kept = 1
        self.allowed = frozenset()
        self.erased = {}
        self.last_erasure = 0

    @property
    def batch(self):
        return len(self.states)

    @property
    def state(self):
        return self.states[self.batch]

    def names(self, columns=None):
        return [column.name for column in columns or self.columns]

    def add_batch(self, state=None, changed=frozenset()):
        """Without a state, it is a batch that changes nothing."""
        self.states[self.batch + 1] = state or self.state
        self.columns_after[self.batch] = self.columns
        self.changed[self.batch] = changed

    def columns_with(self, names):
        new = [name for name in names if name not in self.names()]
        return self.columns + [Column(name, next(self.serials)) for name in new]

    def read(self, delivery):
        columns = self.columns_with(self.rules.brought(delivery.header))
        return Reading(delivery, self.rules, {each.name: each for each in columns}, self.batch + 1,
                       self.allowed, self.rules.day_type, self.erased)

    def deliver(self, delivery, original=None):
        reading = self.read(delivery)._replace(original=original or self.batch + 1)
        self.columns = list(reading.columns.values())
        self.add_batch(*self.state.apply(self.batch + 1, reading))

    def define(self, rules):
        self.rules = rules
        columns = {each.name: each for each in self.columns_with(rules.listed())}
        self.columns = [*map(columns.pop, rules.listed()), *columns.values()]
        self.go_to(self.state)

    def go_to(self, state):
        state = state.retyped(self.rules.day_type)
        self.add_batch(state, self.state.differences(state))

    def erase(self, key):
        past = [self.states[batch] for batch in self.states if batch >= self.first_kept - 1]
        sequences = [state.remembered[key].sequence for state in past if key in state.remembered]
        if self.rules.sequenced:
            self.erased = self.erased | {key: max([self.erased.get(key, -1), *sequences])}
        self.states = {batch: state.without(key) for batch, state in self.states.items()}
        self.changed = {batch: keys - {key} for batch, keys in self.changed.items()}

    def net_changes(self, batch):
        """The lines of since/N/changes.csv, without their stamps."""
        old, new = self.states[batch].rows if batch else {}, self.state.rows
        reuses_name = any(column.name in self.names() and column not in self.columns
                          for column in self.columns_after.get(batch, []))
        for key in sorted(old | new):
            before, after = (key in rows and self.fields(rows[key]) for rows in (old, new))
            if before == after and not reuses_name:
                continue
            if before:
                yield ["update_preimage" if after else "delete", *before]
            if after:
                yield ["update_postimage" if before else "insert", *after]

    def drop_column(self, name):
        self.columns = [column for column in self.columns if column.name != name]
        self.add_batch(self.state.moved(dict(zip(self.columns, self.columns))))

    def restore(self, batch):
        """A dropped column comes back after the one that it followed."""
        then = self.columns_after[batch]
        place = len(DECLARED)
        for name in self.names(then) if self.states[batch].rows else []:
            if name not in self.names():
                revived = Column(name, next(self.serials))
                self.columns = [*self.columns[:place], revived, *self.columns[place:]]
            place = max(place, self.names().index(name) + 1)
        now = dict(zip(self.names(), self.columns))
        targets = {each: now[each.name] for each in then if each.name in now}
        self.go_to(self.states[batch].moved(targets))

    def can_undo(self, undone):
        applied = self.state.applied
        (original,) = [each.reading.original for each in applied if each.batch == undone]
        return all(each.reading.delivery.extends != original for each in applied)

    def undo(self, undone):
        """Goes back to just before a file, and applies the later ones as they were read."""
        applied = self.state.applied
        at = [each.batch for each in applied].index(undone)
        self.go_to(dataclasses.replace(applied[at].before, applied=applied[:at]))
        for later in applied[at + 1:]:
            reading = later.reading._replace(day_type=self.rules.day_type, erased=self.erased)
            self.add_batch(*self.state.apply(self.batch + 1, reading))

    def since(self, batch):
        return list(itertools.dropwhile(lambda each: each.batch != batch, self.state.applied))

    def can_reread(self, first):
        for each in self.since(first):
            then, now = each.reading, self.read(each.reading.delivery)
            if now.rejects_all() and len(now.rows()) > then.count_rejected():
                return False
            if now.is_snapshot() and not then.is_snapshot() and then.delivery.earlier:
                return False
        return True

    def reread(self, first):
        again = self.since(first)
        self.go_to(dataclasses.replace(again[0].before, applied=self.state.applied[:-len(again)]))
        for each in again:
            self.deliver(each.reading.delivery, each.reading.original)

    def fields(self, row, columns=None):
        return [row.get(column, "") for column in columns or self.columns]

    def table_after(self, batch):
        columns = self.columns_after[batch]
        rows = self.states[batch].rows.values()
        return [self.names(columns), *(self.fields(row, columns) for row in rows)]

    def key_of(self, fields):
        return key_of(dict(zip(self.names(), fields)))

    def versions_by_sequence(self):
        """The lines of versions.csv."""
        defaults = {column: self.rules.default for column in self.columns if column.name == "a"}
        lines, last_key, last = [], None, None
        for (key, sequence), version in sorted(self.state.versions.items()):
            last = last if key == last_key else None
            base = last if last and version.inherits else defaults
            row = version.values and filled(base | version.values)
            if not last or not row or differing(last, row) - {"n"}:
                if last:
                    lines[-1][1] = str(sequence)
                if row:
                    lines.append([str(sequence), "", *self.fields(row)])
            last_key, last = key, row
        return lines

    def history(self):
        """Every version that has not expired, as (key, from batch, to batch or "", row)."""
        versions, since = [], {}
        for batch in range(2, self.batch + 1):
            old = self.states[batch - 1].rows
            for key in self.changed[batch]:
                if key in old and batch >= self.first_kept:
                    versions.append((key, since[key], batch, old[key]))
                since[key] = batch
        versions += [(key, since[key], "", row) for key, row in self.state.rows.items()]
        return sorted(versions, key=lambda version: version[:2])
