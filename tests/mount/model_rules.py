"""The definitions that the model test tries: their text, and what each makes of a record."""

import itertools
from typing import NamedTuple

BAD_NUMBER = "many"
NULL_WORD = "x"
SLASHED_DATE = "03/04/2026"
DECLARED = ["id", "n", "part", "a", "day"]
FLAG = "live"
OWN_NULL_WORD = "y"
KEEP_WORD = "k"
PART_LINES = 10**6  # a row's line in the model is its line in its part, plus this for each before
WIDTHS = {"gone": 1, "id": 3, "n": 4, "part": 1, "a": 2500, "day": 10}  # in fixed width


def spell_day(value, day_type):
    return value and value[:10] + " 00:00:00" * (day_type == "timestamp")


class Rules(NamedTuple):
    """A definition. `sequenced`, `form` and the last three stay as they are for a table's life."""

    sequenced: bool
    snapshot: bool = False
    soft: bool = False
    default: str = "none"
    date_order: str = "dmy"
    has_null_word: bool = False
    maps_c_to_b: bool = False
    new_columns: str = "add"
    a_has_null_word: bool = False
    form: str = "named"  # or "fixed", or "converted"
    leaves_out_q: bool = False
    computes_tag: bool = False  # which a definition that maps cannot
    looks_up_n: bool = False
    partial: bool = False
    has_keep_word: bool = False
    holds_emptying: bool = False
    renames_day: bool = False  # to "due", which the test reads as "day"
    day_type: str = "date"
    settles: bool = False
    takes_parts: bool = True
    scoped: bool = False  # a snapshot is by `part`
    versions: bool = False
    numbered: bool = False  # the key ends with $occurrence

    def for_old_store(self):
        return Rules(*self[:self._fields.index("leaves_out_q")], takes_parts=False)

    def made_sensible(self):
        snapshot = self.snapshot and not self.versions
        partial = self.partial and not snapshot
        return self._replace(snapshot=snapshot, partial=partial, soft=self.soft and not partial,
                             has_keep_word=self.has_keep_word and partial, takes_parts=True)

    def is_by_part(self):
        return self.scoped and self.snapshot

    def has_tag(self):
        return self.computes_tag and not self.maps_c_to_b

    def schema(self):
        own_null = f"NULL IF '{OWN_NULL_WORD}'" * self.a_has_null_word
        default = f"DEFAULT '{self.default}'" * bool(self.default)
        types = {"id": "int", "n": "int", "part": "text",
                 "a": f"text {default} {own_null}", "day": self.day_type}
        form = {"named": "", "converted": "convert = 'swap',",
                "fixed": f"format = 'fixed', record_length = {sum(WIDTHS.values())},"}[self.form]
        if self.form == "fixed":
            types["gone"] = "text"
            for name, end in zip(WIDTHS, itertools.accumulate(WIDTHS.values())):
                types[name] += f" POSITION({end - WIDTHS[name] + 1}:{end})"
        types |= {"nth": "bigint"} if self.numbered else {}
        types["day"] += " FORMERLY day" if self.renames_day else " FORMERLY due" * self.takes_parts
        types = {"due" if name == "day" and self.renames_day else name: types[name]
                 for name in types}
        occurrence = ["$occurrence AS nth"] * self.numbered
        tag = ["concat(upper(coalesce(part, '-')), n * 2) AS tag"]
        mapped = ["c AS b"] * self.maps_c_to_b + occurrence * (not self.has_tag())
        load = "snapshot" if self.snapshot else "partial" if self.partial else "upsert"
        return f"""
            CREATE TABLE t ({", ".join(f"{name} {kind}" for name, kind in types.items())})
            PRIMARY KEY id{", nth" * self.numbered} {"SEQUENCE BY n" if self.sequenced else ""}
            DELETE WHEN gone
            {"MAP_COLUMNS_BY_NAME " + ", ".join(mapped) if mapped else ""}
            {("SELECT *, " + ", ".join(tag + occurrence)) * self.has_tag()}
            {"WHERE coalesce(part, '') <> 'q'" * self.leaves_out_q}
            {"EXPECT n IN allowed  EXPECT n <> 3 ON VIOLATION WARN" * self.looks_up_n}
            {"HOLD WHEN emptied(a) > 2" * self.holds_emptying}
            PARTITIONED BY part
            WITH (load = '{load}', {"snapshot_by = 'part'," * self.is_by_part()}
                  {f"keep = '{KEEP_WORD}'," * self.has_keep_word}
                  {"versions = true," * self.versions} {"settle = '1h'," * self.settles}
                  {"directory_marker = '_SUCCESS'," * self.takes_parts}
                  {form} files = '*.csv,*.jsonl,*.xlsx,*.zip,*.tar',
                  soft_delete = '{FLAG if self.soft else ""}',
                  null = '{NULL_WORD if self.has_null_word else ""}',
                  date_order = '{self.date_order}', new_columns = '{self.new_columns}',
                  max_reject_percent = 100, max_delete_percent = 100)
        """

    def listed(self):
        computed = ["b"] * self.maps_c_to_b + ["tag"] * self.has_tag()
        return DECLARED + ["nth"] * self.numbered + computed

    def named(self):
        return self.listed() + [FLAG] * self.soft

    def brought(self, header):
        """The columns that a file makes sure the table has."""
        left_out = ["gone", "c"] if self.maps_c_to_b else ["gone"]
        left_out += [FLAG] * (not self.soft)
        added = [name for name in header if name not in left_out and self.new_columns == "add"]
        return list(dict.fromkeys(added + [FLAG] * self.soft))

    def clean(self, row):
        """The values that a record gives, by the name of their column."""
        row = dict(row)
        if self.has_null_word:
            row = {name: "" if value == NULL_WORD else value for name, value in row.items()}
        if self.a_has_null_word and row.get("a") == OWN_NULL_WORD:
            row["a"] = ""
        if row.get("day") == SLASHED_DATE:
            row["day"] = "2026-04-03" if self.date_order == "dmy" else "2026-03-04"
        if self.maps_c_to_b and "c" in row:
            row["b"] = row["c"]
        if self.has_tag():
            row["tag"] = (row.get("part") or "-").upper() + str(int(row["n"]) * 2)
        return row | ({FLAG: "1"} if self.soft else {})

    def given(self, row):
        """The same, less those that a partial table takes for no value."""
        nothing = KEEP_WORD if self.has_keep_word else "" if self.partial else None
        return {name: value for name, value in self.clean(row).items() if value != nothing}
