"""The Compose file, the scripts that a newcomer runs, the archive and `cargo install`."""

import json
import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BIN, CLEAN_ENV, ROOT, Lines, parsed

BINARIES = {"typed-producer", "typed-consumer", "producer", "consumer", "schema-lab"}


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def services():
    config = output(ROOT / "scripts/compose", "--profile", "tools", "config", "--format", "json", cwd=ROOT)
    return json.loads(config)["services"]


def packages(folder):
    return json.loads(output("cargo", "metadata", "--locked", "--no-deps", "--format-version=1", cwd=folder))[
        "packages"
    ]


def stand_in(name, script):
    """Puts a program on a PATH, and returns the environment that has it."""
    Path(name).write_text(f"#!/bin/sh\n{script}\n")
    Path(name).chmod(0o755)
    return CLEAN_ENV | {"PATH": f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}"}


def test_compose_is_valid_pinned_and_on_loopback():
    found = services()
    assert {*BINARIES, "matrix", "tour", "page"} <= found.keys()
    assert [port["host_ip"] for service in found.values() for port in service.get("ports", [])] == ["127.0.0.1"] * 3
    for server in ["kafka", "registry"]:
        assert found[server]["healthcheck"]["test"] and found[server]["image"].split(":")[1][0].isdigit()


def test_compose_up_builds_one_image_once():
    ours = {name: service for name, service in services().items() if name not in ["kafka", "registry"]}
    assert {(service["image"], service["pull_policy"]) for service in ours.values()} == {("schema-lab", "never")}
    assert [name for name, service in ours.items() if "build" in service and "profiles" not in service] == ["page"]


def test_the_image_is_given_every_source_and_no_schema_of_the_users():
    patterns = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
    assert patterns[0] == "*"
    for kept in (Path(pattern.removeprefix("!")) for pattern in patterns[1:]):
        kept.parent.mkdir(exist_ok=True)
        (shutil.copytree if (ROOT / kept).is_dir() else shutil.copy)(ROOT / kept, kept)
    targets = [target for package in packages(".") for target in package["targets"]]
    assert {target["name"] for target in targets if target["kind"] == ["bin"]} == BINARIES
    assert set(re.findall(r"cp (.*) /programs", (ROOT / "Dockerfile").read_text())[0].split()) == BINARIES


def test_a_tool_has_a_terminal_only_on_one_and_leaves_no_container():
    env = stand_in("docker", f'echo "$@" >> {Path.cwd()}/calls; [ "$1" != compose ] || kill -PIPE $$')
    _, terminal = pty.openpty()
    for stdout in [terminal, subprocess.PIPE]:
        subprocess.run([ROOT / "scripts/tool", "consumer"], env=env, stdin=terminal, stdout=stdout, cwd=ROOT / "docs")
    _, shown, _, _, piped, removed = (line.split() for line in Path("calls").read_text().splitlines())
    assert "-T" not in shown and "-T" in piped and "/project/docs" in piped
    assert removed == ["rm", "--force", piped[piped.index("--name") + 1]]


@pytest.mark.parametrize("answer, status", [(b"y\n", 0), (b"\n", 2)], ids=["yes", "no"])
def test_nothing_is_installed_unasked_on_a_terminal(answer, status):
    stand_in("sudo", '"$@"')
    env = stand_in("apt-get", "touch installed")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    assert subprocess.run([ROOT / "scripts/need", "no-such-program"], env=env, stdin=terminal).returncode == status
    assert Path("installed").exists() == (status == 0)


def test_the_commands_of_composes_demo_work_on_real_kafka_and_send_once(kafka):
    found = services()
    versions = ["initial", "backward", "forward", "full"]
    env = CLEAN_ENV | kafka.env | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    for version in versions * 2:
        words = found[f"writes-{version}"]["entrypoint"] + found[f"writes-{version}"]["command"]
        output(*(word.replace("$$", "$") for word in words), env=env)
    assert len(parsed(kafka.run("consumer", "--topic", "demo", "--exit-at-end").stdout)) == 12
    for version in versions:
        program, *args = found[f"reads-{version}"]["entrypoint"] + found[f"reads-{version}"]["command"]
        with subprocess.Popen(
            [BIN / program, *args], env=CLEAN_ENV | kafka.env, stdout=subprocess.PIPE, text=True
        ) as reader:
            shown = Lines(reader.stdout)
            assert all(shown.until(f"written as {writer}").endswith(f"read as {version}\n") for writer in versions)
            reader.terminate()


def test_the_archive_runs_the_matrix_elsewhere():
    shutil.unpack_archive(output(ROOT / "scripts/package").strip(), ".")
    [lab] = Path.cwd().glob("schema-lab-*/schema-lab")
    assert BINARIES <= {file.name for file in lab.parent.iterdir()}
    # An empty cache, so that the client's sources can only come from inside the program.
    shown = output(lab, "matrix", "--client=avsc,apache-avro", env=CLEAN_ENV | {"XDG_CACHE_HOME": str(Path.cwd())})
    assert "All 16 pairs read" in shown and "our consumer, avsc and apache-avro." in shown
    assert list(Path("schema-lab").glob("avsc-*/consumer.js"))


def test_the_demo_builds_every_binary():
    assert "All 16 pairs read" in output(ROOT / "scripts/demo")
    for binary in BINARIES:
        assert output(ROOT / "target/demo" / binary, "--version").startswith(binary)


def test_cargo_install_from_git_runs_the_matrix_elsewhere(tmp_path):
    # A repository of its own holds the files as they are now, and works where the checkout is shallow.
    source = tmp_path / "source"
    output("git", "init", "-q", source)
    git = [
        "git",
        "--git-dir",
        source / ".git",
        "--work-tree",
        ROOT,
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.com",
    ]
    output(*git, "add", ".", cwd=ROOT)
    output(*git, "commit", "-qm", "source", cwd=ROOT)
    [readmes] = re.findall(r"^cargo install .*", (ROOT / "README.md").read_text(), re.MULTILINE)
    # It starts from the libraries of the tests' own build, so any that it compiles is one too many.
    shutil.copytree(BIN, "build/release", symlinks=True)
    shutil.copy(BIN.parent / "CACHEDIR.TAG", "build")  # Cargo cleans only a folder that it knows for its own.
    ours = [f"--package={package['name']}" for package in packages(ROOT)]
    output("cargo", "clean", "--release", "--target-dir", tmp_path / "build", *ours, cwd=ROOT)
    env = stand_in("mktemp", f"echo {tmp_path}/build") | {"CARGO_INSTALL_ROOT": str(tmp_path)}
    done = subprocess.run(readmes, shell=True, cwd=source, env=env, stderr=subprocess.PIPE, text=True)
    shutil.rmtree("build")
    assert done.returncode == 0, done.stderr
    built = re.findall(r"Compiling (\S+) v\S+( \(.*\))?", done.stderr)
    assert [name for name, folder in built if not folder] == [], "add what sets their features to crates/one-build"
    assert len(built) == len(ours)
    assert {file.name for file in (tmp_path / "bin").iterdir()} == BINARIES
    assert "All 16 pairs read" in output(tmp_path / "bin/schema-lab", "matrix")
