"""A real Spark Connect server on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from support.services import free_port, need


@contextmanager
def spark_server(folder):
    """Yields the server's URL."""
    need(shutil.which("java"), "Java")
    home, port = Path(need(find_spec("pyspark"), "pyspark").origin).parent, free_port()
    settings = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.local.dir": folder,
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.session.timeZone": "America/Denver",  # which must make no difference
        "spark.sql.shuffle.partitions": 2,
        "spark.ui.enabled": "false",
    }
    command = [
        *(home / "bin/spark-submit", "--master", "local[2]"),
        *(f"--conf={name}={value}" for name, value in settings.items()),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"),
    ]
    names = {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1", "LC_ALL": "C.UTF-8"}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            command, cwd=folder, env=os.environ | names, stdout=log, stderr=log
        ) as jvm,
    ):
        try:
            while not _is_listening(port):
                assert jvm.poll() is None, (folder / "log").read_text()
                time.sleep(0.2)
            yield f"sc://127.0.0.1:{port}"
        finally:
            jvm.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
