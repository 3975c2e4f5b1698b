"""The manual's rclone command, against a server on loopback."""

import gzip

import pytest
from harness import wait_until
from lake import fetch_objects, put_object


@pytest.fixture
def raw(s3, mount):
    return mount.table("CREATE TABLE raw ()", "raw")


def test_each_object_is_delivered_once_in_order_of_name(mount, raw):
    put_object("orders/2026/03/b.csv.gz", gzip.compress(b"n\n2\n"))
    put_object("orders/2026/02/a b.csv", "n\n1\n")
    put_object("orders/2026/03/_SUCCESS", "done")
    put_object("elsewhere/x.csv", "n\n9\n")
    assert fetch_objects(mount) == 0
    mount.remount()
    put_object("orders/c.csv", "n\n3\n")
    assert fetch_objects(mount) == fetch_objects(mount) == 0
    assert raw.text() == "n\n1\n2\n3\n"
    assert raw.select("audit.csv", "file")[1:] == [
        "staging/2026/02/a b.csv",
        "staging/2026/03/b.csv.gz",
        "staging/c.csv",
    ]


def test_an_object_that_has_grown_adds_only_its_new_rows(mount, raw):
    put_object("orders/log.csv", "n\n1\n")
    assert fetch_objects(mount) == 0

    def is_fetched_again():
        put_object("orders/log.csv", "n\n1\n2\n")  # until the server's clock has moved on
        return fetch_objects(mount) == 0 and raw.text() != "n\n1\n"

    wait_until(is_fetched_again)
    assert raw.text() == "n\n1\n2\n"


def test_a_bad_object_is_reported_once_and_stays_mended(mount, raw):
    put_object("orders/day/a.csv", 'n\n"never closed\n')
    put_object("orders/day/b.csv", "n\n2\n")
    assert fetch_objects(mount) != 0
    assert fetch_objects(mount) == 0
    assert raw.select("audit.csv", "status")[1:] == ["failed", "applied"]

    raw.propose("n\n1\n", "review/day/a.csv")
    raw.approve("day/a.csv")
    assert fetch_objects(mount) == 0
    assert raw.text() == "n\n2\n1\n"
