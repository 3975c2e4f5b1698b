"""For the few tests that need more than an ordinary user may do."""

import functools
import os
import subprocess
import sys

from harness import BINARY, REPOSITORY


def as_root_through(*launcher):
    """Unless the tests run as root, the decorated one is run anew through `launcher`."""

    def decorate(test):
        @functools.wraps(test)
        def run(*arguments, **fixtures):
            if os.geteuid() == 0:
                return test(*arguments, **fixtures)
            name = os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)")
            pytest = [sys.executable, "-Bm", "pytest", "-p", "no:cacheprovider", name]
            subprocess.run(
                [*launcher, "env", f"UPSERTFS={BINARY}", *pytest], cwd=REPOSITORY, check=True
            )

        return run

    return decorate


may_mount = as_root_through("unshare", "--user", "--map-root-user", "--mount")
may_change_user = as_root_through("sudo", "--non-interactive")
