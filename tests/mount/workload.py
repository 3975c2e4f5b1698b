"""A fixed series of steps, each of which must be all or nothing, and what a user sees after one."""

import errno
import gzip
import hashlib
import os
import re

from harness import Table, numbered

VIEWS = "current.csv audit.csv changes.csv history.csv events.csv plan.csv rejects.csv schema.sql"
TIME = re.compile(rb"\d{4}-\d\d-\d\dT[\d:.]+Z")


def rows(count, version, start=0):
    return numbered(count, f"{version},{f'value {version} ' * 12}", start)


def file_of(count, version, start=0):
    return "id,version,value\n" + rows(count, version, start)


def write(name, data, mode="wb"):
    return lambda root: Table(root).write(name, data, mode)


def refused(step):
    """The step's batch is held or fails, and that is its acknowledgement."""

    def run(root):
        try:
            step(root)
        except OSError as error:
            if error.errno != errno.EBADMSG:
                raise

    return run


def command(table, line):
    return write(f"{table}/control", line + "\n")


def mkdir(name):
    return lambda root: (root / name).mkdir()


def rename(old, new):
    return lambda root: (root / old).rename(root / new)


def first_part(directory, data):
    """Nothing is seen of a directory until it has a file."""

    def run(root):
        (root / directory).mkdir(exist_ok=True)
        Table(root).write(f"{directory}/part-0.csv", data)

    return run


def remove(name):
    return lambda root: (root / name).unlink()


# Files of 3,000 rows are too large for the store's database, and get files of their own.
STEPS = [
    mkdir("keyed"),
    write("keyed/schema.sql", "PRIMARY KEY id SEQUENCE BY version DELETE WHEN gone = 1"),
    write("keyed/staging/a.csv", file_of(3000, 1)),  # batch 2
    write("keyed/staging/a.csv", rows(5, 2, 2998), "ab"),  # 3
    mkdir("copy"),
    write("copy/schema.sql", "CREATE TABLE copy () FROM keyed"),
    write("keyed/staging/.part", file_of(3000, 3, 1500)),
    rename("keyed/staging/.part", "keyed/staging/b.csv"),  # 4
    write("keyed/staging/c.csv", "id,version,extra\n000007,4,new\n,4,no key\n"),  # 5
    write("keyed/review/d.csv", "id,version,gone\n" + numbered(40, "5,1", 100)),  # 6
    command("keyed", "approve 6"),  # 7
    refused(write("keyed/staging/c.csv", '000008,6,"open\n', "ab")),  # 8
    command("keyed", "undo 4"),  # 9, and then 10 and 11
    remove("keyed/staging/b.csv"),
    command("keyed", "drop column extra"),  # 12
    command("keyed", "restore 3"),  # 13
    write("keyed/staging/a.csv", file_of(20, 7)),  # 14
    command("keyed", "expire 13"),  # 15
    mkdir("daily"),
    write("daily/schema.sql",
          "PRIMARY KEY id WITH (load = 'snapshot', directory_marker = '_SUCCESS')"),
    write("daily/staging/day.csv.gz", gzip.compress(file_of(500, 1).encode(), mtime=0)),
    refused(write("daily/staging/day.csv", file_of(100, 2))),
    rename("daily/review/day.csv", "daily/staging/day.csv"),
    first_part("daily/staging/d1", file_of(3000, 3)),
    write("daily/staging/d1/part-1.csv", file_of(10, 3, 3000)),
    write("daily/staging/d1/_SUCCESS", ""),
    first_part("daily/staging/d2", file_of(10, 4)),
    refused(write("daily/staging/d2/_SUCCESS", "")),
    rename("daily/review/d2", "daily/staging/d2"),
    rename("daily", "weekly"),
    command("weekly", "drop weekly"),
    write("keyed/staging/e.csv", file_of(3000, 8, 10)),
    command("copy", "drop copy"),
    write("keyed/fixes/f.csv", file_of(2, 9)),  # 17
    command("keyed", "plan undo 14"),
    command("keyed", "reread 14"),
]


def digest(data):
    return f"{len(data)} bytes, {hashlib.sha1(data).hexdigest()}"


def observe(root):
    """Every table's views and files, less their times. A marker is stored before its batch."""
    seen = {}
    for name in os.listdir(root):
        table = Table(root / name)
        for view in VIEWS.split():
            seen[f"{name}/{view}"] = digest(TIME.sub(b"", (table / view).read_bytes()))
        seen[f"{name}/audit.csv"] = table.select("audit.csv", "batch,status,file,rows,table_rows")
        for directory in "staging", "review", "fixes":
            for file in filter(os.path.isfile, (table / directory).rglob("*")):
                if file.name != "_SUCCESS":
                    seen[str(file.relative_to(root))] = digest(file.read_bytes())
    return seen


def rehearse(root, after_step=lambda: None):
    """Runs all the steps undisturbed. Item N of the result is what is seen after N of them."""
    states = [observe(root)]
    for step in STEPS:
        step(root)
        after_step()
        states.append(observe(root))
        assert states[-1] != states[-2]
    return states


def steps_done(seen, states, acknowledged):
    """A crash may leave the step after the last acknowledged one done or not, but nothing else."""
    if states[acknowledged + 1:acknowledged + 2] == [seen]:
        return acknowledged + 1
    assert seen == states[acknowledged], f"after {acknowledged} acknowledged steps"
    return acknowledged
