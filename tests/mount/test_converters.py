"""Converters: programs that turn a delivered file into one that can be read."""

import concurrent.futures
import os
import subprocess

import pytest
from harness import REPOSITORY, Mount, add_converter, numbered, upsertfs, wait_until

SCHEMA = "PRIMARY KEY id WITH (convert = 'c')"


def mount_with(folder, script, options=""):
    return Mount(folder, options=add_converter(folder / "programs", "c", script) + options)


def test_the_output_is_kept_so_that_it_runs_once_for_a_file(tmp_path):
    with mount_with(tmp_path, f"echo >> {tmp_path}/runs; tr a-z A-Z") as mount:
        table = mount.table(SCHEMA)
        table.deliver("id,v\n1,a\n")
        table.propose("id,v\n" + numbered(50_000, "b"))
        table.approve()
        mount.remount("rw")
        table.command("undo 2")
        follower = mount.table(name="follower")
        follower.write("schema.sql", "PRIMARY KEY id FROM t")
        assert follower.text() == table.text() == "id,V\n" + numbered(50_000, "B")
        assert table.select("events.csv", "V")[:2] == ["A", "B"]
        assert table.text("batches/2/source") == "id,v\n1,a\n"
        assert "converters=DIR" in table.deliver("id\n9\n", status="failed")["message"]
    assert (tmp_path / "runs").read_text() == "\n\n"


@pytest.mark.parametrize("script, says", [
    ("echo id; echo 1; seq 999 >&2; printf 'bad \\033key' >&2; exit 3", "999\\nbad \\x1bkey"),
    ("echo id; echo 1; kill -9 $$", "killed by signal 9"),
    ("trap '' TERM; echo id; sleep 600", "more than 1 s"),
    ("echo id; sleep 600 &", "more than 1 s"),
    ("exec >&- 2>&-; sleep 600", "more than 1 s"),
    ("true", "blank"),
], ids=["status", "signal", "slow", "left running", "silent", "no output"])
def test_a_failure_fails_the_file_and_a_mended_converter_loads_it(tmp_path, script, says):
    with mount_with(tmp_path, script, ",converter_timeout=1") as mount:
        table = mount.table(SCHEMA)
        assert says in table.deliver("id\n7\n", status="failed")["message"]
        add_converter(tmp_path / "programs", "c", "cat")
        table.approve()
        assert table.text() == "id\n7\n"


@pytest.mark.slow
def test_its_output_is_bounded(tmp_path):
    with mount_with(tmp_path, "exec cat /dev/zero") as mount:
        assert "1 GiB" in mount.table(SCHEMA).deliver("x", status="failed")["message"]


def test_a_slow_one_holds_up_only_its_own_file(tmp_path):
    script = f"""read -r first; echo id; echo "$first"; [ "$first" = quick ] && exit
        touch {tmp_path}/started; until [ -e {tmp_path}/go ]; do sleep 0.01; done"""
    with mount_with(tmp_path, script) as mount, concurrent.futures.ThreadPoolExecutor() as pool:
        table = mount.table(SCHEMA)
        slow = pool.submit(table.write, "staging/slow.csv", "slow\n")
        wait_until((tmp_path / "started").exists)
        table.deliver("quick\n")
        table.define("PRIMARY KEY id")
        (tmp_path / "go").touch()
        assert slow.exception().errno
        assert "has not been through" in table.last_batch()["message"]
        assert table.text() == "id\nquick\n"


def test_it_gets_a_copy_and_nothing_else_of_the_daemon(tmp_path):
    script = "echo id; ls /proc/$$/fd | grep -c . ; echo $#; echo changed > /dev/stdin"
    with mount_with(tmp_path, script) as mount:
        table = mount.table(SCHEMA)
        table.deliver(numbered(50_000))
        assert table.text("staging/a.csv") == numbered(50_000)
        arguments, descriptors = table.select("current.csv", "id")
        assert (arguments, int(descriptors) <= 6) == ("0", True)


def test_a_definition_can_name_nothing_outside_the_folder(tmp_path):
    with mount_with(tmp_path, "cat") as mount:
        table = mount.table()
        for name in "../programs/c", "/bin/cat", "..":
            table.define(f"PRIMARY KEY id WITH (convert = '{name}')", "failed")
        for name in "cat", "c; true", "$(true)c":
            table.define(f"PRIMARY KEY id WITH (convert = '{name}')")
            assert "cannot be run" in table.deliver("id\n1\n", status="failed")["message"]


def test_the_example_decrypts_what_gpg_encrypts(tmp_path):
    environment = os.environ | {"GNUPGHOME": str(tmp_path)}

    def gpg(*words, **options):
        return subprocess.run(["gpg", "--batch", *words], env=environment, check=True,
                              capture_output=True, **options).stdout

    def load(data):
        (tmp_path / "a.gpg").write_bytes(data)
        return upsertfs("load", "store", "t", "a.gpg", "--schema", "schema.sql", "--converters",
                        REPOSITORY / "tools/converters", cwd=tmp_path, env=environment)

    (tmp_path / "schema.sql").write_text("PRIMARY KEY id WITH (convert = 'pgp', files = '*.gpg')")
    try:
        gpg("--passphrase=", "--quick-generate-key", "feed", "future-default")
        secret = gpg("--encrypt", "--recipient=feed", "-z0", input=b"id,v\n" + b"1,a\n" * 9999)
        cut = load(secret[:-30])
        assert (cut.returncode, b"gpg: " in cut.stdout + cut.stderr) == (1, True)
        assert load(secret).returncode == 0
    finally:
        subprocess.run(["gpgconf", "--kill", "gpg-agent"], env=environment, check=True)
    assert upsertfs("cat", tmp_path / "store", "t/current.csv").stdout == b"id,v\n1,a\n"
