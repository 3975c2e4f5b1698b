"""The command line."""

import argparse
import logging
import re
import signal
import time

from . import Refusal

log = logging.getLogger(__package__)


def shard_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", text):
        raise argparse.ArgumentTypeError("use letters and digits, then also _ . and -")
    return text


def seconds(text: str) -> float:
    if not 0 < float(text) <= 86400:
        raise argparse.ArgumentTypeError("give more than 0 seconds, and at most a day")
    return float(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="upsertfs-delta",
        description="Brings a Delta Lake table up to date with an upsertfs table, in one commit.",
        epilog="For S3, set AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and, "
        "for a server other than Amazon's, AWS_ENDPOINT_URL.",
    )
    add = parser.add_argument
    add("directory", metavar="TABLE_DIR", help="the table's directory in a mount")
    add("uri", metavar="URI", help="the Delta table: a path, or s3://BUCKET/PREFIX")
    add("--follow", action="store_true", help="keep publishing new batches")
    add("--interval", type=seconds, default=1.0, metavar="SECONDS",
        help="with --follow, the pause between commits (default: 1)")
    add("--shard", type=shard_name, metavar="NAME",
        help="share the Delta table with other stores, and own its rows whose _shard is NAME")
    add("--text", action="append", default=[], metavar="COLUMN",
        help="publish this column as a string; may be repeated")
    add("--replace", action="store_true",
        help="begin by replacing the rows of the Delta table, or of the shard, whoever wrote them")
    return parser.parse_args()


def run(arguments: argparse.Namespace) -> None:
    # Imported late, so that --help and this advice work where the libraries are missing.
    try:
        from .publish import Publisher
        from .target import Address
    except ImportError as error:
        raise Refusal(f"{error}; install the Python packages deltalake and pyarrow") from error

    address = Address(arguments.uri, arguments.shard)
    publisher = Publisher(arguments.directory, address, arguments.text, arguments.replace)
    print(publisher.publish(), flush=True)
    while arguments.follow:
        time.sleep(arguments.interval)
        if publisher.is_behind():
            print(publisher.publish(), flush=True)


def main() -> int:
    arguments = parse_arguments()
    logging.basicConfig(format="upsertfs-delta: %(message)s")
    # A commit is atomic, so there is nothing to finish first.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        run(arguments)
    except (Refusal, OSError) as error:
        log.error("%s", error)
        return 1
    return 0
