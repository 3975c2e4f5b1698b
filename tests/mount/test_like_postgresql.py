"""Random expressions give the values that a PostgreSQL server gives, and fail on the same rows."""

import os
import random
import re
from decimal import Context, Decimal

import pytest
from harness import format_csv, parse_csv

COLUMNS = {"a": "text", "b": "text", "n": "numeric(12,3)", "m": "numeric(30,10)", "i": "bigint",
           "day": "date", "at": "timestamp", "ok": "boolean"}
TEXTS = ["", "a", "ab", "Ab c", "  a b  ", "a,b,,c", "ÉVA ß", "ǆ日本語", "x%_\\y", "aaa", "0012", "σΣ"]
VALUES = {
    "a": TEXTS,
    "b": TEXTS,
    "n": ["", "0", "1", "-1", "2.5", "-2.5", "0.005", "999999999.999", "12.345"],
    "m": ["", "0", "0.0000000001", "-99999999999999999999.5", "9223372036854775807.5", "3"],
    "i": ["", "0", "1", "2", "-3", "7", "9223372036854775807", "-9223372036854775808"],
    "day": ["", "2024-02-29", "2021-01-03", "2026-12-31", "1969-12-31", "1900-03-01"],
    "at": ["", "2024-02-29 23:59:59.5", "2021-01-03 00:00:00", "1969-12-31 12:30:45.123456"],
    "ok": ["", "true", "false"],
    "u": ["", "4", " -0.5 ", "1e3", "four"],  # undeclared, so text that is read as a number
}

# The constants of each kind, and its forms. {text} is any expression of that kind. Where there are
# two spellings, the second is for PostgreSQL and shows a difference that is intended.
CONSTANTS = {
    "text": [f"'{text}'" for text in TEXTS],
    "number": ["0", "1", "2.50", "0.5", "3", "1000000007", "0.000001", "123456789012345678.9"],
    "count": ["0", "1", "2", "3", "5", "-1", "-2"],
    "date": ["DATE '2024-03-01'", "DATE '2020-12-31'"],
    "time": ["TIMESTAMP '2024-02-29 12:00:00'"],
    "truth": ["true", "false"],
}
NAMES = {"text": ["a", "b"], "number": ["n", "m", ("i", "i::numeric"),
                                        ("(u + 0)", "nullif(u, '')::numeric")],
         "count": ["length(a)"], "date": ["day"], "time": ["at"], "truth": ["ok"]}
ORDERS = ["=", "<>", "<", "<=", ">", ">="]
UNITS = ["year", "quarter", "month", "week", "day", "hour", "minute", "second", "milliseconds"]
PATTERNS = ["^a", "b$", "[a-c]+", "\\s", "(a)(b)?", "x*", "^.{2}$", "\\d+", "É"]
FORMS = {
    "text": [
        *(f"{name}({{text}})" for name in ["lower", "upper", "trim", "ltrim", "rtrim"]),
        *(f"{name}({{text}}, {{text}})" for name in ["btrim", "ltrim", "rtrim", "concat"]),
        *(f"{name}({{text}}, {{count}})" for name in ["left", "right", "substr", "lpad", "rpad"]),
        "trim(LEADING 'a' FROM {text})", "substr({text}, {count}, {count})",
        "lpad({text}, {count}, {text})", "rpad({text}, {count}, {text})",
        "replace({text}, {text}, {text})", "split_part({text}, {text}, {count})",
        "({text} || {text})", "concat(n, '/', i, day, at)", "({text} || n)",
        "CAST({date} AS text)", "CAST({time} AS text)", "CAST({truth} AS text)",
        "CAST(round({number}, 2) AS text)",
        *(f"regexp_replace({{text}}, '{pattern.replace('{2}', '{{2}}')}', '<\\1\\&>'{flags})"
          for pattern in PATTERNS for flags in ["", ", 'gi'"]),
        ("coalesce({text}, {text})", "coalesce(nullif({text}, ''), {text})"),
    ],
    "number": [
        *(f"({{number}} {sign} {{number}})" for sign in "+-*%"),
        "(- {number})", "abs({number})", "round({number})", "round({number}, {count})",
        ("round({number} / {number}, 2)",
         "round(CAST({number} AS numeric(400,200)) / {number}, 2)"),
        "CAST({number} AS numeric(8,2))",
        ("CAST({number} AS bigint)", "CAST({number} AS bigint)::numeric"),
        ("({date} - {date})", "({date} - {date})::numeric"),
        *(f"extract({unit} FROM {{time}})"
          for unit in [*UNITS, "dow", "isodow", "doy", "isoyear", "epoch"]),
        "coalesce({number}, {number})",
    ],
    "count": ["length({text})", "({count} - {count})"],
    "date": ["({date} + {count})", "({date} - {count})", "CAST({time} AS date)"],
    "time": [*(f"date_trunc('{unit}', {{time}})" for unit in UNITS), "CAST({date} AS timestamp)"],
    "truth": [
        *(f"({{{kind}}} {order} {{{kind}}})" for kind in CONSTANTS for order in ORDERS),
        "({date} < {time})",
        *["({truth} AND {truth})", "({truth} OR {truth})", "(NOT {truth})"] * 4,
        "({truth} AND {truth} OR NOT {truth})", "({truth} IS TRUE)", "({truth} IS NOT FALSE)",
        "({number} IS NULL)", "({date} IS NOT NULL)",
        ("({text} IS NULL)", "(coalesce({text}, '') = '')"),
        "(n IN (1, 2.5, i))", "({text} NOT IN ('a', b, NULL))", "({text} IN ('ab', ''))",
        "({number} BETWEEN {number} AND {number})", "({text} NOT BETWEEN {text} AND {text})",
        *(f"({{text}} {like} '{pattern}')" for like in ["LIKE", "NOT LIKE", "ILIKE"]
          for pattern in ["a%", "%b%c", "_", "%\\%\\_%", "%a_", "éva%", ""]),
        "({text} LIKE {text})",
        *(f"({{text}} {sign} '{pattern.replace('{2}', '{{2}}')}')"
          for sign in ["~", "!~*"] for pattern in PATTERNS),
    ],
}
# These suit every kind, as {same}.
ANY = ["CASE WHEN {truth} THEN {same} END", "CASE {count} WHEN 1 THEN {same} ELSE {same} END",
       "nullif({same}, {same})", "least({same}, {same})", "greatest({same}, {same}, {same})"]

# k hides a constant from the planner, which would compute it even in a branch that no row takes.
SETUP = """
CREATE FUNCTION k(anyelement) RETURNS anyelement LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
CREATE FUNCTION try(id int, expression text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE result text;
BEGIN
    EXECUTE format('SELECT CAST(%s AS text) FROM r WHERE id = %s', expression, id) INTO result;
    RETURN result;
EXCEPTION WHEN data_exception THEN RETURN 'failed';
END $$;
"""
CASTS = {"text": "text", "number": "numeric", "count": "int", "date": "date", "time": "timestamp",
         "truth": "boolean"}


def spellings(form):
    return form if isinstance(form, tuple) else (form, form)


def generate(chance, kind, depth):
    """An expression, as upsertfs and as PostgreSQL are given it."""
    if depth == 0 or chance.random() < 0.1:
        if chance.random() < 0.65:
            return spellings(chance.choice(NAMES[kind]))
        constant = chance.choice(CONSTANTS[kind])
        return f"({constant})", f"k(({constant})::{CASTS[kind]})"
    ours, theirs = spellings(chance.choice(ANY if chance.random() < 0.15 else FORMS[kind]))
    kinds = re.findall(r"(?<!\{)\{([a-z]+)\}", ours)
    parts = [generate(chance, each.replace("same", kind), chance.randrange(depth))
             for each in kinds]
    return tuple(re.sub(r"(?<!\{)\{[a-z]+\}", "{}", form).format(*(part[side] for part in parts))
                 for side, form in enumerate([ours, theirs]))


def compute_here(mount, expressions, rows):
    cases = "\n".join(f"WHEN {number} THEN CAST({ours} AS text)"
                      for number, (_, ours, _) in expressions.items())
    table = mount.table(f"""
        CREATE TABLE t (id int, e int, {", ".join(map(" ".join, COLUMNS.items()))}) PRIMARY KEY id
        SELECT id, CASE e {cases} END AS v WITH (max_reject_percent = 100)
    """, f"t{min(expressions)}")
    rows = [row for row in rows if row[1] in expressions]
    table.deliver(format_csv([["id", "e", *VALUES], *rows]))
    return {row[0]: "failed" for row in rows} | {int(row["id"]): row["v"] for row in table.dicts()}


def compute_there(postgres, expressions, rows):
    columns = ", ".join(map(" ".join, COLUMNS.items()))
    script = f"""
        DROP SCHEMA public CASCADE; CREATE SCHEMA public; {SETUP}
        CREATE TABLE r (id int PRIMARY KEY, e int, {columns}, u text);
        CREATE TABLE x (e int, expression text);
        COPY r FROM STDIN (FORMAT csv, FORCE_NOT_NULL (a, b, u));\n{format_csv(rows)}\\.
        COPY x FROM STDIN (FORMAT csv);
{format_csv([number, theirs] for number, (_, _, theirs) in expressions.items())}\\.
        COPY (SELECT id, try(id, expression) FROM r JOIN x USING (e)) TO STDOUT (FORMAT csv);"""
    printed = postgres("psql", "--quiet", "--set=ON_ERROR_STOP=1", input=script.encode())
    return {int(key): value for key, value in parse_csv(printed.decode())}


@pytest.mark.timeout(0)
def test_random_expressions_give_what_postgresql_gives(mount, postgres):
    chance = random.Random(os.environ.get("UPSERTFS_SEED", "1"))
    count = 100 * int(os.environ.get("UPSERTFS_EXAMPLES", 40))
    kinds = chance.choices(list(FORMS), [4, 4, 1, 1, 1, 4], k=count)
    expressions = {number: (kind, *generate(chance, kind, 4)) for number, kind in enumerate(kinds)}
    rows = [[key, key // 8, *map(chance.choice, VALUES.values())] for key in range(8 * count)]

    ours = {}
    for start in range(0, count, 200):
        ours |= compute_here(mount, {e: expressions[e] for e in range(start, start + 200)
                                     if e < count}, rows)
    theirs = compute_there(postgres, expressions, rows)

    def read(key, value):
        is_number = kinds[key // 8] == "number" and value not in ("", "failed")
        digits = 36 if " / " in expressions[key // 8][1] else 1000  # a quotient keeps only 38
        return Context(digits).plus(Decimal(value)) if is_number else value

    differences = [(expressions[key // 8][1], dict(zip(VALUES, rows[key][2:])), ours[key], value)
                   for key, value in theirs.items() if read(key, value) != read(key, ours[key])]
    assert not differences, "\n".join(map(str, sorted(differences, key=lambda d: len(d[0]))[:10]))
    outcomes = list(theirs.values())
    assert len(outcomes) == len(rows)
    assert len(rows) / 100 < outcomes.count("failed") < len(rows) / 5
