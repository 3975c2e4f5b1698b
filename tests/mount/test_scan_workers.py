"""Files large enough to be read by several threads give what one thread would have."""

import concurrent.futures
import gzip
import itertools
import threading

import pytest
from harness import counts, format_csv

pytestmark = pytest.mark.threads

ROWS = 60_000
FILL = "x" * 60


def key(number):
    return f"k{number * 7919 % 100_003:06}"


def lines(count=ROWS):
    return [f"{key(number)},{number},{FILL}\n" for number in range(count)]


@pytest.mark.parametrize("line_end, pack", [("\n", bytes), ("\r\n", gzip.compress), ("\r", bytes)])
def test_every_row_and_reject_keeps_its_line(mount, line_end, pack):
    parts, rows, rejects = ["id,n,v\n"], {}, []
    line = 2
    for number in range(ROWS):
        value = f'two\n"{number}", lines' if number % 7 == 0 else FILL
        part = format_csv([[key(number), number, value]])
        if number % 5003 == 0:
            part, value = f'{key(number)},{number},5" pipe\n', '5" pipe'
        if number % 997 == 1:
            part = f"{key(number)},soon,x\n"
            rejects.append(f"{line},bad_sequence")
        else:
            rows[key(number)] = (line, number, value.replace("\n", line_end))
        if number % 1499 == 0:
            part += "\nid,n,v\n\n--,-,-\n"
        parts.append(part)
        line += part.count("\n")

    table = mount.table("PRIMARY KEY id SEQUENCE BY n")
    batch = table.deliver(pack("".join(parts).replace("\n", line_end).encode()))
    assert counts(batch) == {"inserted": len(rows), "rejected": len(rejects)}
    assert "the first at " + f"line {rejects[0].split(',')[0]}:" in batch["message"]
    assert table.rejects() == rejects
    assert table.select("plan.csv", "id,source_line") == [f"{k},{rows[k][0]}" for k in sorted(rows)]
    assert table.rows()[1:] == [[k, str(rows[k][1]), rows[k][2]] for k in sorted(rows)]
    assert len(table.rows("events.csv")) == 1 + ROWS
    assert "chunk" in mount.paths_taken()


@pytest.mark.parametrize("order", [list, sorted])
@pytest.mark.parametrize("memory", ["1G", "64M"])
def test_the_last_of_a_keys_rows_wins(mount, order, memory):
    mount.remount(f"memory={memory}")
    table = mount.table("PRIMARY KEY id")
    keys = order(key(number % 20_000) for number in range(6 * ROWS))
    batch = table.deliver("id,n,v\n" + "".join(f"{k},{n},{FILL}\n" for n, k in enumerate(keys)))
    assert counts(batch) == {"inserted": 20_000, "duplicates": 6 * ROWS - 20_000}
    last = {k: n for n, k in enumerate(keys)}
    assert table.select("current.csv", "id,n") == [f"{k},{last[k]}" for k in sorted(last)]
    assert "chunk" in mount.paths_taken()


@pytest.mark.parametrize("gap", [1, 500, 2500, 9000])
def test_the_first_of_two_faults_is_the_one_reported(mount, gap):
    body = [line.encode() for line in lines()]
    body[40_000] = b"v,n,id\n"
    body[40_000 + gap] = b"k,1,\xff\n"
    table = mount.table("PRIMARY KEY id")
    batch = table.deliver(b"id,n,v\n" + b"".join(body), status="failed")
    assert 'line 40002: "v,n,id" is a second header' in batch["message"]
    assert "chunk" in mount.paths_taken()


def test_one_late_value_changes_the_detected_type(mount):
    table = mount.table("PRIMARY KEY id")
    body = [f"{key(n)},{n},{n},2026-03-05 10:00:00,1.5,{FILL}\n" for n in range(ROWS)]
    body[30_000] = f"{key(30_000)},1,2.5,2026-02-30 10:00:00,1.5,x\n"
    body[50_000] = f"{key(50_000)},1,2,,01.5,x\n"
    table.deliver("id,a,b,c,d,v\n" + "".join(body))
    assert table.select("columns.csv", "detected_type") == [
        "text", "bigint", "decimal", "text", "text", "text"]
    assert "chunk" in mount.paths_taken()


def test_a_sequence_column_is_settled_by_its_first_value_however_late(mount):
    table = mount.table("PRIMARY KEY id SEQUENCE BY n, m WITH (max_reject_percent = 100)")
    values = [""] * 40_000 + ["5"] + ["2026-03-05"] * (ROWS - 40_001)
    batch = table.deliver("id,n,v,m\n" + "".join(
        f"{line[:-1]},{value}\n" for line, value in zip(lines(), values)))
    assert counts(batch) == {"inserted": 40_001, "rejected": ROWS - 40_001}
    assert "chunk" in mount.paths_taken()


@pytest.mark.parametrize("footer", [0, 1, 3, 5000])
def test_a_footer_is_left_out_and_a_trailer_counts_every_row(mount, footer):
    table = mount.table(f"PRIMARY KEY id WITH (trailer = 'TRL,{{rows}}', skip_footer = {footer})")
    body = lines()
    body[20_000] += "\nid,n,v\n"
    body[-1] = ",no key,x\n"
    data = "id,n,v\n" + "".join(body) + f"total,{ROWS},{FILL}\n\n" * footer

    short = table.deliver(data + f"TRL,{ROWS + 1}\n", status="failed")
    assert f"counts {ROWS + 1} rows, but the file has {ROWS};" in short["message"]
    assert "not the trailer" in table.deliver(data, status="failed")["message"]
    assert counts(table.deliver(data + f"TRL,{ROWS}")) == {"inserted": ROWS - 1, "rejected": 1}
    assert table.rejects() == [f"{ROWS + 3},null_key"]
    assert table.select("current.csv", "id") == sorted(map(key, range(ROWS - 1)))
    assert len(table.rows("events.csv")) == 1 + ROWS
    assert ("chunk" in mount.paths_taken()) == (footer < 5000)


def test_row_numbers_run_on(mount):
    table = mount.table("PRIMARY KEY id MAP_COLUMNS_BY_NAME $row_number AS place")
    table.deliver("id,n,v\n" + "".join(lines()))
    assert [int(row["place"]) - int(row["n"]) for row in table.dicts()] == [1] * ROWS
    assert "chunk" in mount.paths_taken()


def test_a_snapshots_guards_see_the_whole_file(mount):
    table = mount.table("PRIMARY KEY id SEQUENCE BY n WITH (load = 'snapshot')")
    body = lines()
    body[45_000] = f"{key(45_000)},777777,x\n"
    table.deliver("id,n,v\n" + "".join(body))
    batch = table.deliver("id,n,v\n" + "".join(lines()) + "cut,1", status="held")
    assert f"highest sequence, {ROWS - 1}, is below the last snapshot's, 777777" in batch["message"]
    assert "it may be cut short" in batch["message"]
    assert "chunk" in mount.paths_taken()


def test_an_append_starts_a_line_after_a_last_one_that_has_no_end(mount):
    table = mount.table("PRIMARY KEY id")
    table.deliver("id,n,v\n" + "".join(lines())[:-1])
    table.append("z,1,y\n")
    assert table.select("plan.csv", "id,source_line") == [f"z,{ROWS + 2}"]
    assert table.text("staging/a.csv").endswith(f"{FILL}\nz,1,y\n")
    assert "chunk" in mount.paths_taken()


@pytest.mark.slow
def test_a_small_file_of_many_rows_sees_the_batches_that_it_is_committed_with(mount):
    """Padding makes it look large, and each row must look up the value that it lacks."""
    table = mount.table("CREATE TABLE t (id int, r text NOT NULL, v text) PRIMARY KEY id"
                        " WITH (short_rows = 'pad', new_columns = 'ignore')")
    table.deliver("id,r,v\n" + "".join(f"{n},r,v\n" for n in range(50)))
    header = "id,v," + ",".join(f"c{n}" for n in range(300))
    data = header + "\n" + "".join(f"{n % 50},x\n" for n in range(40_000))
    done = threading.Event()

    def keep_changing(writer):
        for count in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            table.write(f"staging/{writer}.csv", f"id,r\n1,{writer}-{count}\n")

    with concurrent.futures.ThreadPoolExecutor() as pool:
        writers = [pool.submit(keep_changing, writer) for writer in range(3)]
        try:
            for _ in range(25):
                table.write("staging/many.csv", data)
        finally:
            done.set()
    assert [writer.exception() for writer in writers] == [None] * 3
    assert set(table.select("audit.csv", "status,rejected")) == {"applied,0"}
