import json
import os
import socket
import subprocess
import sys
import threading

import dask
import psutil
import pytest
from cluster_support import TESTS, Squares, eventually, listeners, on_loopback
from distributed import LocalCluster, Security

import planarch_dask as pa
from planarch_dask.cli.computing import cluster_from_flags
from planarch_dask.errors import ClusterError
from planarch_dask.jobs import batch, clients
from planarch_dask.jobs.cluster import Cluster
from planarch_dask.jobs.scheduling import no_progress, scheduling

from support import ROOT, planarch, random_catalogue

pytestmark = pytest.mark.filterwarnings("ignore::planarch_dask.errors.Notice")
QUIET = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


def job_file(folder, table):
    folder.mkdir(exist_ok=True)
    random_catalogue(6).to_frame().to_csv(folder / "stars.csv", index=False)
    (folder / "job.toml").write_text(
        f'kind = "wed"\ncatalogue = "stars.csv"\nout = "o.zarr"\n[cluster]\n{table}'
    )
    return folder / "job.toml"


@pytest.fixture
def without_workers():
    with LocalCluster(n_workers=0, **QUIET) as empty:
        yield empty


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('scheduler = "slrum"', "Give threads, local, slurm, pbs"),
        ('queue = "long"', "queue is for a batch queue"),
        ('scheduler = "slurm"\nmin_workers = 3\nworkers = 2', "of at least min_workers"),
        ('scheduler = "slurm"\nmin_workers = 0', "needs workers"),
        ('memory = "4"', "with its unit"),
        ('memory = "much"', "with its unit"),
        ('tls_cert = "me.pem"', "both tls_ca_file and tls_cert"),
        ('scheduler = "absent.json"', "absent.json: No such file"),
        ('scheduler = "stars.csv"', "is no scheduler file"),
        ('scheduler = "tls://127.0.0.1:1"', "is a secure scheduler"),
        ('scheduler = "127.0.0.1:1"\ntls_cert = "a"\ntls_ca_file = "b"', "TLS files cannot be used"),
        ('scheduler = "pbs"\nlogs = "logs"', "has no qsub"),
    ],
)
def test_a_wrong_table_is_explained_and_nothing_is_written(tmp_path, monkeypatch, table, message):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = planarch("run", job_file(tmp_path, table))
    assert done.exit_code == 2
    assert message in done.stderr
    assert not (tmp_path / "o.zarr").exists()


def test_a_scheduler_that_is_not_there_fails_no_cell_of_a_sweep(tmp_path, monkeypatch):
    monkeypatch.setattr(clients, "SECONDS_TO_ANSWER", 0.3)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        cluster = {"scheduler": f"127.0.0.1:{held.getsockname()[1]}"}
        with pytest.raises(pa.InputError, match="^No scheduler answers"):
            pa.run_job(Squares(sweep={"blocks": [2, 3]}, cluster=cluster, out=str(tmp_path / "o.zarr")))
    assert not list(tmp_path.iterdir())


def test_a_scheduler_file_starts_from_its_job_file_unless_it_is_typed(tmp_path, monkeypatch, cluster):
    job = job_file(tmp_path / "jobs", 'scheduler = "scheduler.json"')
    cluster.write_scheduler_file(tmp_path / "jobs/scheduler.json")
    monkeypatch.chdir(tmp_path)
    assert "No such file" in planarch("run", job, "--scheduler", "scheduler.json").stderr
    assert planarch("run", job).exit_code == 0
    assert pa.open_result(tmp_path / "jobs/o.zarr")["wed"].shape == (6, 6)
    assert cluster.submit(abs, -1).result() == 1  # it is left running


def test_another_scheduler_drops_the_sizes_of_a_queue():
    queue = Cluster(scheduler="slurm", workers=500, cores=16, memory="4GB", wait=5)
    assert cluster_from_flags("threads", None, queue) == Cluster(scheduler="threads", wait=5)
    assert cluster_from_flags("pbs", 20, queue).size == 32


def test_a_secure_scheduler_is_joined_with_its_files(tmp_path):
    security = Security.temporary()
    (tmp_path / "cert.pem").write_text(security.tls_client_cert)
    (tmp_path / "key.pem").write_text(security.tls_client_key)
    files = 'tls_ca_file = "cert.pem"\ntls_cert = "cert.pem"\ntls_key = "key.pem"'
    with LocalCluster(n_workers=1, processes=False, protocol="tls://", security=security, **QUIET) as secure:
        done = planarch("run", job_file(tmp_path, f'scheduler = "{secure.scheduler_address}"\n{files}'))
    assert done.exit_code == 0, done.stderr


def test_a_cluster_of_another_release_is_refused(monkeypatch, cluster):
    monkeypatch.setattr(clients, "__version__", "99")
    with pytest.raises(pa.InputError, match=f"has release {pa.__version__} of planarch-dask. Install 99"):
        pa.run_job(Squares(cluster={"scheduler": cluster.scheduler.address}))


def test_a_local_cluster_is_private_and_quiet_and_explains_its_failures(tmp_path, capfd):
    """One test, since a cluster takes seconds to start."""
    ours = set(listeners(os.getpid()))
    patience = {"distributed.scheduler.allowed-failures": 0}
    with (
        dask.config.set(patience),
        scheduling(Cluster(scheduler="local", workers=1), no_progress) as scheduler,
    ):
        assert Squares().build(None)["square"].values.tolist() == [0, 1, 4, 9]
        client = scheduler.connect().client
        (worker,) = client.run(os.getpid).values()
        assert client.scheduler.address.startswith("tls://")
        assert psutil.Process(worker).environ()["MALLOC_MMAP_THRESHOLD_"] == str(2**25)
        assert on_loopback(set(listeners(os.getpid())) - ours)
        assert on_loopback(listeners(worker))

        with pytest.raises(pa.InputError, match="^Row 7 is wrong. Mend it.$"):
            pa.save(Squares(fault="mistake").build(None), tmp_path / "mistake.zarr")
        with pytest.raises(ClusterError, match=r"A task \(squares\) .* died. .* memory"):
            pa.save(Squares(fault="death").build(None), tmp_path / "death.zarr")
    assert capfd.readouterr() == ("", "")
    assert [path.name for path in tmp_path.iterdir()] == ["death.zarr"]  # which can be resumed
    assert set(listeners(os.getpid())) <= ours
    assert not psutil.pid_exists(worker)


def test_waiting_for_workers_is_announced_and_ends(tmp_path, monkeypatch, without_workers):
    monkeypatch.setattr(clients, "SECONDS_BETWEEN_LOOKS", 0.05)
    monkeypatch.setattr(clients, "SECONDS_BEFORE_A_NOTICE", 0.05)
    table = f'scheduler = "{without_workers.scheduler_address}"\nwait = 0.02'
    done = planarch("run", job_file(tmp_path, table))
    assert done.exit_code == 1
    assert "Waiting, for up to 0.02 min" in done.stderr
    assert "Error: The scheduler" in done.stderr
    assert "has had no worker" in done.stderr


def test_a_lost_scheduler_is_reported(tmp_path, capfd):
    file = tmp_path / "scheduler.json"
    options = ["--host=127.0.0.1", "--port=0", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    command = [sys.executable, "-m", "distributed.cli.dask_scheduler", f"--scheduler-file={file}", *options]
    with subprocess.Popen(
        command, stderr=subprocess.DEVNULL, env=os.environ | {"PYTHONPATH": TESTS}
    ) as process:
        try:
            eventually(lambda: file.exists() and json.loads(file.read_text() or "{}"))
            with scheduling(Cluster(scheduler=str(file)), no_progress) as scheduler:
                scheduler.connect()
                threading.Timer(0.3, process.kill).start()
                with pytest.raises(ClusterError, match="was lost"):
                    Squares().build(None).compute()
        finally:
            process.kill()
    assert capfd.readouterr().err == ""


def test_the_pbs_script(tmp_path, monkeypatch):
    (tmp_path / "qsub").touch(0o755)  # looked for, and never run
    monkeypatch.setenv("PATH", str(tmp_path))
    keys = {"queue": "long", "account": "stars", "walltime": "02:00:00", "memory": "3GiB", "cores": 4}
    more = {"directives": ["-l place=scatter"], "prologue": ["module load python"], "interface": "lo"}
    with batch.BatchJobs(Cluster(scheduler="pbs", **keys, **more), tmp_path).jobs as jobs:
        script, address = jobs.job_script(), jobs.scheduler_address
    *lines, command = filter(None, script.splitlines())
    directives = {line.removeprefix("#PBS ") for line in lines}
    assert {"-q long", "-A stars", "-l walltime=02:00:00", "-l select=1:ncpus=4:mem=12GB"} <= directives
    assert "-l place=scatter" in directives
    assert lines[-1] == "module load python"
    assert f"dask_worker {address} " in command
    assert address.startswith("tls://127.0.0.1:")
    for option in "--nthreads 1", "--nworkers 4", "--memory-limit 3.00GiB", f"--tls-key {tmp_path}/key.pem":
        assert option in command
    assert (tmp_path / "key.pem").stat().st_mode & 0o077 == 0
    subprocess.run(["/bin/bash", "-n"], input=script, text=True, check=True)


@pytest.mark.skipif(sys.platform != "linux", reason="flock is a Linux command")
@pytest.mark.parametrize(("status", "mailed"), [(0, ""), (2, "planarch ended with status 2")])
def test_the_cron_line_logs_and_mails_only_a_failure(tmp_path, status, mailed):
    command = tmp_path / "planarch"
    command.write_text(f'#!/bin/sh\necho "$@" >&2\nexit {status}')
    command.chmod(0o755)
    line = (ROOT / "jobs/crontab.example").read_text().splitlines()[-1].split(maxsplit=5)[5]
    variables = {"PATH": "/usr/bin:/bin", "PLANARCH": str(command), "WORK": str(tmp_path)}
    printed = subprocess.check_output(line, shell=True, env=variables, text=True)
    assert printed.partition(".")[0] == mailed
    assert (tmp_path / "planarch.log").read_text().startswith("run jobs/demo.toml")


def test_workers_compile_the_jobs_kernel_before_any_task(tmp_path):
    def compiled():
        from planarch_dask.similarity.kernel import _kernel

        return [(len(axes), str(scratch.dtype)) for axes, _, _, _, _, scratch, *_ in _kernel.signatures]

    job = pa.read_job(job_file(tmp_path, ""), coordinates=["log_period"], dtype="float32")
    with scheduling(Cluster(scheduler="local", workers=1), no_progress, job.warm_up) as scheduler:
        assert list(scheduler.connect().client.run(compiled).values()) == [[(1, "float32")]]
