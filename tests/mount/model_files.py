"""Random files for the model test: their bytes, and what the model takes them to say."""

import functools
import shutil

from formats import fixed_width, json_lines, tarred, workbook, zipped
from harness import format_csv
from hypothesis import strategies as st
from model import Delivery
from model_rules import BAD_NUMBER, FLAG, KEEP_WORD, PART_LINES, SLASHED_DATE, WIDTHS

# Most values are a text and a count of repeats. Long ones spread a table over many blocks.
VALUES = st.sampled_from([("", 1), ("x", 1), ("y", 1), (KEEP_WORD, 1),
                          ('é, "q"\n', 1), ("l", 900), ("m", 2500)])
KEYS = st.integers(0, 8) | st.integers(0, 120)
NAMES = st.sampled_from(["a.csv", "b.csv", "c.csv", "d.jsonl", "e.jsonl", "f.xlsx", "g.zip",
                         "h.parts", "i.parts", "j.tar"])
HEADERS = st.sets(st.sampled_from(["part", "a", "b", "c", "d", "day"])).flatmap(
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
            "currency": st.sampled_from(["", "", "$"]),
            "part": st.sampled_from(["p", "q", ""]),
            "day": st.sampled_from([SLASHED_DATE, "2026-03-04", ""]),
            "values": st.lists(VALUES, min_size=4, max_size=4),
            "then": st.sampled_from(["nothing", "nothing", "a blank row", "the header"]),
        }
    ),
    min_size=1,
    max_size=5,
)


def rows_of(run):
    row = {name: text * repeats for name, (text, repeats) in zip("abcd", run["values"])}
    row |= {"n": str(run["n"]), "part": run["part"], "day": run["day"], "gone": "0"}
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
    """A file's bytes, and the delivery that the model takes for it."""

    def __init__(self, kind, header, records=(), rows=(), has_currency=False):
        self.kind = kind
        self.records = list(records) or [header] * (kind not in ("jsonl", "fixed"))
        self.delivery = Delivery(header, list(rows))
        self.has_currency = has_currency
        self.batch = None  # that last applied it

    def plus(self, runs):
        header = self.delivery.header
        longer = File(self.kind, header, self.records, self.delivery.rows, self.has_currency)
        line = 1 + sum(map(self.count_lines, self.records))
        others = {"a blank row": [""] * len(header), "the header": header}
        for run in runs:
            for row in rows_of(run):
                row = {name: row[name][:WIDTHS[name] if self.kind == "fixed" else None]
                       for name in header}
                sign = run.get("currency", "") * (self.has_currency and row["n"] != BAD_NUMBER)
                longer.delivery.rows.append((line, row))
                longer.records.append(list((row | {"n": sign + row["n"]}).values()))
                line += self.count_lines(longer.records[-1])
            if self.kind not in ("jsonl", "fixed") and (other := others.get(run.get("then"))):
                longer.records.append(other)
                line += 1
        return longer

    def count_lines(self, record):
        return 1 if self.kind in ("jsonl", "fixed", "xlsx") else format_csv([record]).count("\n")

    @functools.cached_property
    def data(self):
        text = format_csv(self.records).encode()
        return {
            "csv": lambda: text,
            "converted": text.swapcase,
            "jsonl": lambda: json_lines(self.delivery.header, self.records),
            "fixed": lambda: fixed_width(WIDTHS.values(), self.records),
            "xlsx": lambda: workbook(self.records),
            "zip": lambda: zipped({"rows.csv": text}),
        }[self.kind]()


class Parts:
    """A directory of files, or an archive of them. Each run is a file with a header of its own."""

    def __init__(self, kind, form, header, runs):
        self.kind = kind
        self.batch = None
        names, rows, files = [], [], {}
        for number, run in enumerate(runs):
            is_json = form == "csv" and number == 2
            part = File("jsonl" if is_json else form, header, has_currency=True).plus([run])
            files[f"part-{number}.{'jsonl' if is_json else 'csv'}"] = part.data
            names += [*header, FLAG]  # the first part brings the flag, after its own columns
            rows += [(number * PART_LINES + line, row) for line, row in part.delivery.rows]
            if form != "fixed":
                toggled = "abcd"[number % 4]
                others = [name for name in reversed(header) if name != toggled]
                header = others if toggled in header else [*others, toggled]
        self.delivery = Delivery(list(dict.fromkeys(names)), rows)
        if kind == "tar":
            self.data = tarred(dict(reversed(files.items())))
        else:
            self.data = files | {"_SUCCESS": b""}


def contents(path):
    if path.is_dir():
        return {each.name: each.read_bytes() for each in path.iterdir()}
    return path.read_bytes()


def remove(path):
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
