"""The demo, the installed program, and the set-up's downloads."""

import hashlib
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from testbed.processes import ROOT, Process, run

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
        [*DEMO, "--seconds=5"], cwd=ROOT, capture_output=True, text=True, check=True, timeout=200
    ).stdout
    assert output.count("equal") >= 2
    assert "SIGKILL" in output
    metered, scripted = map(int, re.findall(r"(\d+) / (\d+) +equal", output)[-1])
    assert metered == scripted > 0


def test_ctrl_c_leaves_nothing_of_the_demo(tmp_path):
    demo = Process(["env", f"--chdir={ROOT}", *DEMO], tmp_path / "log")
    try:
        demo.wait_for(lambda: "equal" in demo.log, "the first tally")
        folder = re.search(r"Kubeconfig +(\S+)/", demo.log)[1]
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


@pytest.mark.parametrize("intact", [True, False])
def test_a_download_is_kept_only_if_its_checksum_matches(tmp_path, intact):
    (tmp_path / "release").write_bytes(b"program" if intact else b"tampered")
    (tmp_path / "release.sha256").write_text(hashlib.sha256(b"program").hexdigest())
    script = f"source testbed/setup.sh && download file://{tmp_path}/release {tmp_path}/bin/program"
    done = subprocess.run(["bash", "-euc", script], cwd=ROOT, capture_output=True, text=True, check=False)
    assert (done.returncode == 0) == intact
    assert [path.name for path in (tmp_path / "bin").iterdir()] == (["program"] if intact else [])
