"""The demo, the installed program, and the set-up's downloads."""

import hashlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from testbed.processes import PATIENCE, ROOT, Process, run
from tests.e2e.team import eventually

DEMO = [sys.executable, "-m", "testbed.demo"]


def processes_using(folder):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] if folder.encode() in path.read_bytes() else []
        except OSError:
            continue
    return found


def test_the_demo_ends_by_itself_with_equal_tallies():
    output = subprocess.run(
        [*DEMO, "--seconds=5"], cwd=ROOT, capture_output=True, text=True, check=True, timeout=2 * PATIENCE
    ).stdout
    assert "No count moved" in output
    assert "85.71% of the training jobs that finished in speech in the last hour failed." in output
    assert re.search(r"Counted as played: .* and [1-9]\d* GPU-seconds", output)


def test_the_demos_commands_work_when_pasted_and_ctrl_c_leaves_nothing(tmp_path):
    demo = Process(["env", f"--chdir={ROOT}", *DEMO], tmp_path / "log")
    try:
        demo.wait_for(lambda: "SIGKILL" in demo.log, "the restart")
        export, *commands = re.findall(r"^  ((?:export|kubectl) .*)", demo.log, re.MULTILINE)

        def pasted(part):
            [command] = [one for one in commands if part in one]
            return run("bash", "-c", f"{export}; {command}", cwd=tmp_path)

        eventually(
            lambda: [row.split()[:2] for row in pasted("nodes").splitlines()[1:]], [["gpu-17", "suspect"]]
        )
        eventually(lambda: pasted("--history").count("@gpu-17"), 5)
        assert "sweep-0-worker-0 on node gpu-17 failed first, with exit code 134" in pasted("sweep-0")
        assert "QuotaExceeded" in pasted("detr")
        eventually(
            lambda: len(
                re.findall(
                    r"^(?:nlp|perception) +NVIDIA-[AH]100.* \d+\.\d\d$", pasted("--prices"), re.MULTILINE
                )
            ),
            4,
        )
        assert pasted("--month").count("@example.com") == 5
        folder = re.search(r"KUBECONFIG=(\S+)/", export)[1]
        assert len(processes_using(folder)) == 4
    finally:
        assert demo.stop(signal.SIGINT) == 0
    assert processes_using(folder) == []
    assert not Path(folder).exists()


@pytest.mark.parametrize("how", ["cmake --install", "deb"])
def test_installed_outside_the_checkout_it_counts(team, tmp_path, how):
    if how == "deb":
        run("cpack", "-B", tmp_path, cwd=ROOT / "build")
        [package] = tmp_path.glob("*.deb")
        assert "libprometheus-cpp-core" in run("dpkg-deb", "--field", package, "Depends")
        run("dpkg-deb", "--extract", package, tmp_path)
    else:
        run("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "usr")
    assert len(list((tmp_path / "usr/share/training-job-exporter/dashboards").iterdir())) == 4
    team.job("one").succeed()
    team.start(command=["env", f"--chdir={tmp_path}", "usr/bin/training-job-exporter"])
    team.expect(created=1, successful=1)

    env = os.environ | {
        "PATH": f"{tmp_path}/usr/bin:{os.environ['PATH']}",
        "KUBECONFIG": str(team.plane.kubeconfig()),
    }
    words = ("training", "explain", "-n", team.namespace)
    assert "State: succeeded" in run("kubectl", *words, "one", env=env)
    assert "no suspect" in subprocess.getoutput(
        f"cd {tmp_path}; usr/bin/kubectl-training nodes --kubeconfig={env['KUBECONFIG']} "
        f"--state-namespace={team.namespace} --state-name=ledger"
    )
    saved = ("--month=2025-12", "-o", "csv", ROOT / "tests/fixtures/statements-format-1.yaml")
    assert "team,NVIDIA-H100-80GB-HBM3,nvidia.com/gpu,30.0000" in run(
        "kubectl", "training", "report", *saved, env=env
    )
    assert "Usage: kubectl training" in run("kubectl", "training", env=env)
    assert run("kubectl", "__complete", *words, "o", env=env).split() == ["one", ":4"]
    share = tmp_path / "usr/share"
    bash = f"source {share}/bash-completion/completions/training-job-exporter; "
    bash += "COMP_WORDS=(training-job-exporter inspect -o y); COMP_CWORD=3; "
    bash += "_training_job_exporter; echo $COMPREPLY"
    assert run("bash", "-c", bash, env=env) == "yaml\n"
    zsh = "compadd() { echo $@; }; words=(training-job-exporter inspect --exit); CURRENT=3; "
    zsh += f"fpath=({share}/zsh/vendor-completions); autoload _training-job-exporter; _training-job-exporter"
    assert run("zsh", "-fc", zsh, env=env) == "-- --exit-code\n"


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize("intact", [True, False])
def test_a_download_is_kept_only_if_its_checksum_matches(tmp_path, intact, listed):
    (tmp_path / "release").write_bytes(b"program" if intact else b"tampered")
    checksum = hashlib.sha256(b"program").hexdigest()
    (tmp_path / ("SUMS" if listed else "release.sha256")).write_text(
        f"{'0' * 64}  other\n{checksum}  release\n" if listed else checksum
    )
    script = f"source testbed/setup.sh && download file://{tmp_path}/release {tmp_path}/bin/program"
    script += f" file://{tmp_path}/SUMS" if listed else ""
    done = subprocess.run(["bash", "-euc", script], cwd=ROOT, capture_output=True, text=True, check=False)
    assert (done.returncode == 0) == intact
    assert [path.name for path in (tmp_path / "bin").iterdir()] == (["program"] if intact else [])
