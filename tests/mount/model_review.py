"""What summary.csv and diff.csv should say of the difference between two tables."""

from typing import NamedTuple


class Change(NamedTuple):
    action: str
    before: dict  # name -> value, without the empty ones
    after: dict
    compared: set | None = None  # the names that count in an update, if not all

    def differences(self, names):
        pairs = {name: (self.before.get(name, ""), self.after.get(name, "")) for name in names}
        return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def by_name(row):
    return {column.name: value for column, value in (row or {}).items()}


def changes_of_plan(rows, plan):
    return {key: Change(each.action, by_name(rows.get(key)), by_name(each.after), each.changed)
            for key, each in plan.items() if rows.get(key) != each.after}


def changes_between(old, new):
    def action(key):
        return "insert" if key not in old else "update" if key in new else "delete_candidate"

    return {key: Change(action(key), by_name(old.get(key)), by_name(new.get(key)))
            for key in sorted(old | new) if old.get(key) != new.get(key)}


def count_emptied(changes, name):
    return sum(each.action == "update" and name in each.before and name not in each.after
               for each in changes.values())


def check_review(table, changes, columns):
    """The newest batch must show `changes`, which are by key and in order."""
    names = [name for name in columns if name not in ("id", "nth")]
    assert table.rows("batches/latest/diff.csv")[1:] == [
        [*map(str, key), each.action, name, *pair]
        for key, each in changes.items() for name, pair in each.differences(names).items()
        if each.action != "update" or each.compared is None or name in each.compared
    ]

    updates = [each.differences(names) for each in changes.values() if each.action == "update"]
    summary = {line["column"]: line for line in table.dicts("batches/latest/summary.csv")}
    assert list(summary) == names
    for name, line in summary.items():
        pairs = [each[name] for each in updates if name in each]
        wanted = [len(pairs), sum(not old for old, _ in pairs), count_emptied(changes, name)]
        assert [int(line[count]) for count in ("changed", "filled", "emptied")] == wanted
        assert bool(line["example"]) == bool(pairs)
    for side in "before", "after":
        total = sum(int(getattr(each, side).get("n", 0)) for each in changes.values())
        assert summary["n"][f"sum_{side}"] == str(total)
