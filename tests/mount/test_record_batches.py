"""However a file is cut into runs, batches and chunks, it gives the same table."""

import os
import random

import pytest
from harness import Mount, counts

SEED = int(os.environ.get("UPSERTFS_SEED", 1))
ROWS = 2000
SHRUNK = "small=1,sample=16,chunk=700,spill=30000,block=900"
ODD = ["", " ", " 7", "7 ", "007", "7.50", "-1", "1e3", "NULL", "\\N", "N", "x", "é", "id", "ID",
       "yes", "true", "0", "1", "2026-03-05", "2026-03-05T10:00:00", "2026-02-30 10:00:00",
       "2026-03-05 10:00:00.50Z", "1" + "0" * 99, "k" * 113, "k" * 481, '5" pipe']
TYPED = "CREATE TABLE t (id bigint, at timestamp, n int, total decimal(8,2), ok boolean, day date)"
SCHEMAS = [
    "PRIMARY KEY id",
    "PRIMARY KEY id SEQUENCE BY at, n DELETE WHEN gone",
    "PRIMARY KEY id, day SEQUENCE BY n, absent DELETE WHEN gone IN ('1', 'x') WITH (trim = true",
    f"{TYPED} PRIMARY KEY id SEQUENCE BY at, n DELETE WHEN gone",
    f"{TYPED} PRIMARY KEY day, id WITH (empty_key_parts = 'allow', load = 'snapshot'",
    "CREATE TABLE t (n text NOT NULL, note text DEFAULT 'a,b', day text NOT NULL) PRIMARY KEY id"
    " SEQUENCE BY day DELETE WHEN gone WITH (soft_delete = 'live'",
    "PRIMARY KEY id SEQUENCE BY total MAP_COLUMNS_BY_NAME n AS m WITH (new_columns = 'ignore'",
    "PRIMARY KEY id WITH (escape = '\\', short_rows = 'pad'",
    "PRIMARY KEY id WITH (null = 'x'",
    "PRIMARY KEY id SEQUENCE BY day, $row_number MAP_COLUMNS_BY_NAME $row_number AS place",
    f"{TYPED} MAP_COLUMNS_BY_NAME $row_number AS place, $file_name AS file",
    f"{TYPED} PRIMARY KEY id SEQUENCE BY at SELECT *, round(total * n / 7, 2) AS share, $row_number"
    " AS place WHERE n % 5 <> 0 DELETE WHEN gone = '1' OR n > 990 EXPECT share < 100000"
    " EXPECT ok ON VIOLATION WARN",
    "PRIMARY KEY k SEQUENCE BY s SELECT lpad(id, 5, '0') AS k, n + 0 AS s, upper(fill) AS fill"
    " WHERE day <> '2026-03-02' WITH (load = 'snapshot'",
    "SELECT id, total || ',' AS total, fill WHERE ok = 'true' WITH (trim = true",
]
VIEWS = ["current", "plan", "events", "columns"]
DIALECTS = [(",", "\n"), (",", "\r\n"), (";", "\r\n"), ("\t", "\n")]


def usual_row(chance):
    return {
        "id": str(chance.randrange(1500)),
        "at": f"2026-03-{chance.randrange(1, 29):02} 10:{chance.randrange(60):02}:00",
        "n": str(chance.randrange(1000)),
        "total": f"{chance.randrange(1000)}.{chance.randrange(100):02}",
        "ok": chance.choice(["true", "false"]),
        "day": f"2026-03-0{chance.randrange(1, 4)}",
        "fill": "FILL",
        "gone": "1" if chance.random() < 0.05 else "0",
    }


def random_file(chance, delimiter, line_end):
    names = list(usual_row(chance))
    if chance.random() < 0.4:
        chance.shuffle(names)
    header = delimiter.join(names)
    noise = ["", " ", delimiter * 7, header, f"{header}{line_end}---", "1", "\r", "\ufeff"]
    lines = [header]
    for number in range(ROWS):
        row = usual_row(chance)
        if chance.random() < 0.08:
            row[chance.choice([name for name in names if name != "fill"])] = chance.choice(ODD)
        if chance.random() < 0.004:
            lines.append(chance.choice(noise))
        start = chance.choices(["", "\ufeff", "1,5" + delimiter], [1000, 1, 1])[0]
        lines.append(start + delimiter.join(row[name] for name in names))
    return line_end.join(lines) + line_end


def outcome(table, text):
    batch = table.deliver(text)
    return (counts(batch), *(table.rows(f"{view}.csv") for view in VIEWS),
            table.select("rejects.csv", "line,column,error,message"))


@pytest.mark.parametrize("case", range(2 * len(SCHEMAS)))
def test_quotes_and_threads_change_nothing(mount, tmp_path, case):
    print(f"UPSERTFS_SEED={SEED}")
    chance = random.Random(SEED * 1000 + case)
    schema = SCHEMAS[case % len(SCHEMAS)]
    schema += (", " if "WITH (" in schema else " WITH (") + "max_reject_percent = 50)"
    text = random_file(chance, *DIALECTS[(case + SEED) % len(DIALECTS)])
    fill = "f" * 70
    plain = outcome(mount.table(schema, "plain"), text.replace("FILL", fill))
    quoted = outcome(mount.table(schema, "quoted"), text.replace("FILL", f'"{fill}"'))
    assert plain[0]["rejected"] and plain[0]["inserted"]
    assert plain == quoted
    assert "chunk" not in mount.paths_taken()

    with Mount(tmp_path / "shrunk", SHRUNK) as shrunk:
        mixed = text.replace("FILL", f'"{fill}"', ROWS // 2).replace("FILL", fill)
        assert outcome(shrunk.table(schema), mixed) == plain
        paths = shrunk.paths_taken()
        assert paths >= {"large", "chunk", "spill", "merge threads"}
        assert ("partition" in paths) == ("PRIMARY KEY" in schema)


def test_a_log_that_several_threads_read_is_known_when_it_comes_again(tmp_path):
    rows = [f"{n},{'x' * 40}\n" + "\n" * (n % 7 == 0) for n in range(900)]
    rows[500] = "too,many,fields\n"
    with Mount(tmp_path, SHRUNK) as mount:
        log = mount.table("CREATE TABLE t (n int, v text)")
        first = log.deliver("n,v\n" + "".join(rows[:600]))
        assert counts(first) == {"inserted": 599, "rejected": 1}
        assert "chunk" in mount.paths_taken()
        assert counts(log.deliver("n,v\n" + "".join(rows))) == {"inserted": 300}
        assert "chunk" in mount.paths_taken()
        assert counts(log.append("900,y\n")) == {"inserted": 1}
        assert log.select("current.csv", "n") == [str(n) for n in range(901) if n != 500]


def test_a_rejected_row_does_not_settle_what_a_sequence_holds(mount):
    table = mount.table("CREATE TABLE t (id int, v int) PRIMARY KEY id SEQUENCE BY at")
    table.deliver("id,at,v\n1,5,x\n2,2026-01-02,1\n3,7,1\n4,2026-01-03,1\n")
    assert table.rejects() == ["2,bad_value", "4,bad_sequence"]
    assert table.select("current.csv", "id") == ["2", "4"]


def test_a_row_with_several_faults_is_rejected_for_the_first(mount):
    table = mount.table("CREATE TABLE t (id int, n int, v int NOT NULL) PRIMARY KEY id"
                        " SEQUENCE BY n DELETE WHEN gone")
    table.deliver("v,gone,n,id\n,?,x,x,x\n,?,x,x\n,?,x,1\n,?,1,1\n,0,1,1\n,1,1,1\n1,0,1,2\n")
    assert table.select("rejects.csv", "line,column,error") == [
        "2,,field_count", "3,id,bad_value", "4,n,bad_sequence", "5,gone,bad_value", "6,v,not_null"]


def test_a_key_of_few_bytes_can_still_be_too_long(mount):
    names = "a,b,c,d,e"
    columns = names.replace(",", " decimal, ")
    table = mount.table(f"CREATE TABLE t ({columns} decimal) PRIMARY KEY {names}")
    rows = [f"{n},1,1,1,1,{'x' * 100}\n" for n in range(20_000)]
    rows[15_000] = ",".join(["1" + "0" * 99] * 5) + ",x\n"
    table.deliver(f"{names},v\n" + "".join(rows))
    assert table.rejects() == ["15002,too_long"]
