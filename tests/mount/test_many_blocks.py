"""Tables of hundreds of blocks: patches, splits, threads, key ranges and spilled runs."""

import os
import random

import pytest

from harness import Mount, counts

SEED = int(os.environ.get("UPSERTFS_SEED", 1))
HEADER = "id,n,v\n"
KEYS = {
    "random": lambda number: f"{number * 0x9E3779B97F4A7C15 % 2**64:016x}",
    "long shared start": lambda number: f"customer/europe/west/{number * 7919 % 1000003}",
    "short": lambda number: f"{number * 7919 % 1000003:x}",
    "ascending": lambda number: f"{number:09}",
    "unlike its start": lambda number: f"{'mz'[number > 50000]}{number * 7919 % 1000003:07}",
}


class Model:
    def __init__(self):
        self.rows = {}
        self.sequences = {}

    def apply(self, lines):
        winners = {}
        for key, n, value, gone in lines:
            if key not in winners or n >= winners[key][0]:
                winners[key] = (n, value, gone)
        tally = {"duplicates": len(lines) - len(winners)}
        for key, winner in winners.items():
            outcome = self.decide(key, *winner)
            tally[outcome] = tally.get(outcome, 0) + 1
        return {name: count for name, count in tally.items() if count}

    def decide(self, key, n, value, gone):
        if n < self.sequences.get(key, 0):
            return "late"
        self.sequences[key] = n
        if gone:
            return "deleted" if self.rows.pop(key, None) else "delete_noops"
        stored = self.rows.get(key)
        if stored and stored[1] == value:
            return "unchanged"
        self.rows[key] = (n, value)
        return "updated" if stored else "inserted"

    def text(self):
        return HEADER + "".join(f"{key},{n},{v}\n" for key, (n, v) in sorted(self.rows.items()))


def replay(changes):
    rows = {}
    for line in changes.splitlines()[1:]:
        kind, _, _, key, rest = line.split(",", 4)
        if kind in ("delete", "update_preimage"):
            assert rows.pop(key) == rest
        else:
            assert rows.setdefault(key, rest) is rest
    return HEADER + "".join(f"{key},{rest}\n" for key, rest in sorted(rows.items()))


def batches(chance):
    """The key numbers of each batch: all, most, scattered, crowded and very few."""
    yield range(90000)
    yield [chance.randrange(100000) for _ in range(60000)]
    for size in (5000, 300, 1, 20, 300, 2):
        yield [chance.randrange(110000) for _ in range(size)]
    yield range(40000, 46000)
    yield [7] * 9000 + list(range(200000, 203000))


@pytest.mark.parametrize("keys, memory",
                         [*((keys, "1G") for keys in KEYS), ("random", "16M"), ("short", "16M")])
def test_large_batches_agree_with_a_model(tmp_path, keys, memory):
    print(f"UPSERTFS_SEED={SEED}")
    chance = random.Random(SEED)
    model = Model()
    earlier = {}
    with Mount(tmp_path) as mount:
        mount.remount(f"memory={memory}")
        table = mount.table("PRIMARY KEY id SEQUENCE BY n DELETE WHEN gone")
        for age, numbers in enumerate(batches(chance)):
            lines = [
                (KEYS[keys](number), age + chance.randrange(3),
                 "x" * chance.choice([0, 70, 70, 70, 70, 130]), int(chance.random() < 0.05))
                for number in numbers
            ]
            text = "id,n,v,gone\n" + "".join("%s,%d,%s,%d\n" % line for line in lines)
            batch = table.deliver(text)
            assert counts(batch) == model.apply(lines)
            earlier[batch["batch"]] = model.text()
            assert table.text() == earlier[batch["batch"]]

        mount.remount()
        assert replay(table.text("changes.csv")) == model.text()
        for number in ("2", "4", "9"):
            assert table.text(f"batches/{number}/current.csv") == earlier[number]
        table.command("restore 3")
        assert table.text() == earlier["3"]


def test_each_key_keeps_its_own_decisions_as_full_and_thin_files_alternate(mount):
    table = mount.table("PRIMARY KEY id DELETE WHEN gone = 1")
    dice = random.Random(5)
    keys = [f"{number:05}" for number in range(6000)]
    decided = {key: [] for key in keys}
    for share in (0.9, 1, 0.97, 0.01, 1, 0.6, 0.6, 0.3, 1, 0.001, 0.99):
        chosen = [key for key in keys if dice.random() < share]
        batch = table.deliver("id,v,gone\n" + "".join(
            f"{key},{dice.random() < 0.01}{'x' * 40},{dice.random() < 0.01}\n" for key in chosen))
        for key in chosen:
            decided[key].append(batch["batch"])
    for key in keys[::7] + keys[-200:]:
        assert table.select(f"keys/{key}/plan.csv", "batch") == decided[key]


def test_a_small_batch_writes_little_of_a_large_table(mount):
    def written():
        with open(f"/proc/{mount.daemon.pid}/io") as figures:
            return int(dict(line.split(": ") for line in figures)["wchar"])

    table = mount.table("PRIMARY KEY id")
    # Files this small are kept in LMDB, so nothing is being compressed in the background.
    for start in range(0, 100000, 2000):
        table.write("staging/a.csv", "id,v\n" + "".join(
            f"{key:06},{'x' * 100}\n" for key in range(start, start + 2000)))
    mount.remount()
    before = written()
    table.write("staging/a.csv", "050000,changed\n", "ab")
    assert written() - before < (table / "current.csv").stat().st_size / 20
    assert table.text("keys/050000/current.csv") == "id,v\n050000,changed\n"
