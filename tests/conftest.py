"""The two stacks. The real one is started here, on ports of its own, and is never skipped."""

import json
import os
import shutil
import subprocess
import zlib
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import ROOT, Cluster, Stack, Up, parsed
from playwright.sync_api import expect, sync_playwright

SECURE = """
ssl.keystore.type=PEM
ssl.keystore.location={folder}/both.pem
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256
listener.name.secure.plain.sasl.jaas.config={login}.plain.PlainLoginModule required user_lab="plain-secret";
listener.name.secure.scram-sha-256.sasl.jaas.config={login}.scram.ScramLoginModule required;
"""


def pytest_itemcollected(item):
    """scripts/test runs the slow tests, which need real Kafka, beside the others."""
    params = item.callspec.params.values() if hasattr(item, "callspec") else []
    # Whatever uses `java` goes with them, so that one process fetches its libraries.
    if {"cluster", "three", "java"} & set(item.fixturenames) or any(
        real in params for real in ["kafka", "later_kafka"]
    ):
        item.add_marker("slow")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out cert.pem -subj /CN=localhost"
    names = ["-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
    subprocess.run(request.split() + names, cwd=folder, check=True, capture_output=True)
    (folder / "both.pem").write_text((folder / "key.pem").read_text() + (folder / "cert.pem").read_text())
    return folder


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, certificates):
    folder = tmp_path_factory.mktemp("cluster")
    (folder / "secure").write_text(SECURE.format(folder=certificates, login="org.apache.kafka.common.security"))
    cluster = Cluster(folder, CLUSTER_SECURE=str(folder / "secure"))
    yield cluster
    cluster.down()


@pytest.fixture
def kafka(cluster):
    yield cluster.stack()
    cluster.stop_stacks()


@pytest.fixture
def later_kafka(tmp_path_factory):
    """With a release of Apicurio that takes references."""
    cluster = Cluster(tmp_path_factory.mktemp("later"), APICURIO_VERSION="2.6.13")
    yield cluster.stack()
    cluster.down()


@pytest.fixture
def up():
    with Up() as up:
        yield up


@pytest.fixture
def sandbox(up):
    return up.stack


@pytest.fixture(params=["sandbox", "kafka"])
def served(request):
    """The page on either stack. Its topic has three partitions."""
    with Up("--partitions=3", given=request.getfixturevalue("kafka") if request.param == "kafka" else None) as up:
        yield up


@pytest.fixture(scope="module")
def chromium():
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("google-chrome") or shutil.which("chromium"))


@pytest.fixture
def visitor(chromium):
    """Opens an address in a browser of its own, the size of a 720p projector."""
    pages, errors = [], []

    def visit(url):
        pages.append(chromium.new_context(viewport={"width": 1280, "height": 720}).new_page())
        pages[-1].on("pageerror", lambda error: errors.append(error))
        pages[-1].goto(url)
        return pages[-1]

    yield visit
    for page in pages:
        page.context.close()
    assert errors == []


@pytest.fixture(params=["sandbox", "kafka"])
def stack(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["sandbox", "kafka"])
def lab(request):
    """Runs matrix or tour: on a sandbox of its own, or on the real stack."""
    if request.param == "sandbox":
        # These must be ignored.
        stack, flags = Stack("sandbox", "localhost:1", "http://localhost:1"), []
    else:
        stack = request.getfixturevalue("kafka")
        flags = ["--bootstrap-server", stack.broker]
    return SimpleNamespace(kind=stack.kind, run=lambda *args, **more: stack.run("schema-lab", *args, *flags, **more))


def java_program(source):
    """Fetches the libraries of a file's pom.xml, compiles it with every warning on, and gives its command."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    pom = source.with_name("pom.xml")
    jars = cache / f"schema-lab/{source.parent.name}-{zlib.crc32(pom.read_bytes()):x}"
    subprocess.run([ROOT / "scripts/need", "java", "mvn"], check=True)
    if not (jars / "fetched").exists():
        jars.mkdir(parents=True, exist_ok=True)
        fetch = ["dependency:copy-dependencies", f"-DoutputDirectory={jars}"]
        subprocess.run(["mvn", "-q", "-B", "-f", shutil.copy(pom, jars), *fetch], check=True)
        (jars / "fetched").touch()
    lint = ["-Xlint:all,-classfile,-path", "-Werror"]
    subprocess.run(["javac", *lint, "-cp", f"{jars}/*", "-d", jars, source], check=True)
    return ["java", "-Dstdout.encoding=UTF-8", "-cp", f"{jars}{os.pathsep}{jars}/*", source.stem]


@pytest.fixture(scope="session")
def apaches_idl():
    """Has Apache's compiler give the types of each file by their names, or None."""
    command = java_program(ROOT / "tests/idl/CompileIdl.java")
    return lambda *files: parsed(subprocess.check_output([*command, *files], encoding="utf-8"))


@pytest.fixture(scope="session")
def java():
    """Has Java write a file, or read one."""
    command = java_program(ROOT / "tests/parquet-avro/ParquetAvro.java")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as process:

        def ask(file, **job):
            print(json.dumps({"file": str(Path(file).resolve()), "settings": {}} | job), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask
