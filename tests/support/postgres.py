"""A PostgreSQL server of the test's own, on a unix socket and on a free port of the loopback."""

import contextlib
import glob
import os
import shutil
import socket
import subprocess
import tempfile


@contextlib.contextmanager
def postgres_server():
    """Gives the connection strings of the socket and of the port."""
    programs = [*glob.glob("/usr/lib/postgresql/*/bin/pg_ctl"), shutil.which("pg_ctl")]
    assert programs[0], "PostgreSQL was not found. Install it, or put pg_ctl on PATH."
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.create_server(("127.0.0.1", 0)) as free:
        port, user = free.getsockname()[1], "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        free.close()
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            command = [programs[0], "--silent", f"--pgdata={folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        control("init", "--options=--auth=trust --username=tester --no-sync")
        control("start", f"--log={folder}/log", f"--options=-k {folder} -h 127.0.0.1 -p {port}")
        try:
            yield [f"host={host} port={port} user=tester dbname=postgres" for host in (folder, "127.0.0.1")]
        finally:
            control("stop", "--mode=immediate")
