"""Running the binaries against a broker and a registry."""

import json
import os
import queue
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

ROOT = Path(__file__).resolve().parent.parent
BIN = ROOT / "target/release"
CLEAN_ENV = {
    k: v for k, v in os.environ.items() if not k.startswith(("KAFKA_", "SCHEMA_REGISTRY_", "COLUMNS", "LINES"))
}
PROTOCOLS = ["group.protocol=classic", "partition.assignment.strategy=cooperative-sticky", "group.protocol=consumer"]
# A consumer alone, and one in each protocol. Each {} is for the name of a group.
READERS = [[], *(["--group", "{}", "-X", protocol] for protocol in PROTOCOLS)]
ADA = '{"name": "Ada", "age": 36}\n'


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


def side_by_side(scenario, cases):
    """Runs a long scenario for all its cases at once."""
    with ThreadPoolExecutor(len(cases)) as pool:
        return list(pool.map(scenario, cases))


def http(url, method="GET", body=None, headers=None):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, {"Content-Type": "application/json", **(headers or {})}, method=method)
    try:
        with urllib.request.urlopen(request, timeout=30) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def framed(id, body):
    return b"\0" + id.to_bytes(4) + body


def record(name="R", /, **fields):
    """A record schema. A field is its type, or a pair of its type and its default."""
    specs = [{"type": t[0], "default": t[1]} if isinstance(t, tuple) else {"type": t} for t in fields.values()]
    return {"type": "record", "name": name, "fields": [{"name": n, **s} for n, s in zip(fields, specs, strict=True)]}


def enum(*symbols, name="E", **more):
    return {"type": "enum", "name": name, "symbols": list(symbols), **more}


def logical(kind, name, /, **more):
    return {"type": kind, "logicalType": name, **more}


def decimal(precision, scale):
    return logical("bytes", "decimal", precision=precision, scale=scale)


def connect(kind, name):
    """One of Debezium's times."""
    return {"type": kind, "connect.version": 1, "connect.name": f"io.debezium.time.{name}"}


def save(name, schema):
    return write(name, json.dumps(schema, indent=1))


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def git(*words, status=0):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    env = CLEAN_ENV | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["git", *identity, *map(str, words)], capture_output=True, text=True, env=env)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def commit():
    """Commits the current folder, which becomes a repository if it is none."""
    git("init", "-q", "--initial-branch=main")
    git("add", ".")
    git("commit", "-qm", "change")


def users(count, start=0):
    return "".join(f'{{"name": "user {n}", "age": {n}}}\n' for n in range(start, start + count))


def parsed(lines):
    return [json.loads(line) for line in lines.splitlines()]


def run(*args, input="", status=0, env=None):
    """Runs one of the binaries to its end, and checks its exit status unless that is None."""
    data = input if isinstance(input, bytes) else input.encode()
    command = [BIN / args[0], *map(str, args[1:])]
    done = subprocess.run(command, input=data, capture_output=True, env=CLEAN_ENV | (env or {}), timeout=180)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert status in (None, done.returncode), done.stdout[-3000:] + done.stderr[-3000:]
    return done


def check(*args, **options):
    return run("schema-lab", "check", *args, **options)


def report(*args, **options):
    return json.loads(check(*args, "--format", "json", **options).stdout)


def gate(*args, against="main", **options):
    """A repository's subjects by their files; of an IDL file, the first."""
    return {one["file"]: one for one in reversed(report("--against", against, *args, **options)["subjects"])}


def found(subject):
    return [(finding["rule"], finding["path"]) for finding in subject["findings"]]


def read(reader, *paths, **options):
    return run("schema-lab", "read", "--reader", save("reader.avsc", reader), *paths, **options)


def press(place, name):
    """Clicks the button of this very name, on a page or in a part of one."""
    place.get_by_role("button", name=name, exact=True).click()


def go(page, view):
    page.get_by_role("link", name=view, exact=True).click()


class Lines:
    """The lines of a stream, as they come."""

    def __init__(self, stream):
        self.lines = queue.Queue()
        threading.Thread(target=lambda: [self.lines.put(line) for line in stream], daemon=True).start()

    def next(self):
        return self.lines.get(timeout=60)

    def until(self, text):
        while text not in (line := self.next()):
            pass
        return line


class Watched:
    """A running binary, with all that it has printed and said so far."""

    def __init__(self, process):
        self.process, self.out, self.err, self.began = process, [], [], time.monotonic()
        streams = [(self.out, process.stdout), (self.err, process.stderr)]
        self.threads = [threading.Thread(target=kept.extend, args=[one or []], daemon=True) for kept, one in streams]
        for thread in self.threads:
            thread.start()

    @property
    def said(self):
        return "".join(self.err)

    def feed(self, text):
        self.process.stdin.write(text)
        self.process.stdin.flush()

    def ages(self):
        return [json.loads(line)["age"] for line in self.out[:]]

    def ends(self, status, seconds=60):
        """Waits for the end, and returns what was said."""
        self.process.wait(seconds)
        for thread in self.threads:
            thread.join()
        assert status in (None, self.process.returncode), self.said
        return self.said


class Up:
    """`schema-lab up` on ports of its own, with its sandbox or on the `given` stack."""

    def __init__(self, *flags, given=None):
        kafka, registry, web = free_ports(3)
        self.url = f"http://localhost:{web}"
        self.stack = given or Stack("sandbox", f"localhost:{kafka}", f"http://localhost:{registry}")
        self.flags = [f"--web-port={web}", f"--topic={self.stack.topic}", *flags]
        if given:
            self.flags += [f"--bootstrap-server={given.broker}", f"--registry-url={given.registry}"]
        else:
            self.flags += [f"--kafka-port={kafka}", f"--registry-port={registry}"]
        self.start()

    def start(self):
        command = [BIN / "schema-lab", "up", *self.flags]
        self.process = subprocess.Popen(command, env=CLEAN_ENV, stdout=subprocess.PIPE, text=True)
        assert self.stack.broker in self.process.stdout.readline()

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=30)
        assert self.process.returncode == 0

    def api(self, path, body=None):
        status, text = http(f"{self.url}/api/{path}", "GET" if body is None else "POST", body)
        assert status == 200, text
        return json.loads(text)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stack.stop()
        self.stop()


class Cluster:
    """Real Kafka and a real registry, on ports of their own."""

    def __init__(self, folder, brokers=1, **env):
        ports = iter(map(str, free_ports(4 * brokers + 1)))
        for name in ["KAFKA_PORT", "INTERNAL_PORT", "CONTROLLER_PORT", "SECURE_PORT"]:
            env[name] = " ".join(next(ports) for _ in range(brokers))
        self.env = CLEAN_ENV | env | {"REGISTRY_PORT": next(ports), "CLUSTER_DIR": str(folder)}
        self.secure, self.stacks = f"localhost:{env['SECURE_PORT']}", []
        self.script("up", "--brokers", brokers)
        self.broker, self.registry = (word.split("=")[1] for word in self.script("env").split()[1:])

    def script(self, *words):
        command = [ROOT / "scripts/cluster", *map(str, words)]
        return subprocess.run(command, env=self.env, check=True, stdout=subprocess.PIPE, text=True).stdout

    def stack(self):
        self.stacks.append(Stack("kafka", self.broker, self.registry))
        return self.stacks[-1]

    def stop_stacks(self):
        while self.stacks:
            self.stacks.pop().stop()

    def down(self):
        self.stop_stacks()
        self.script("down")


class Stack:
    """A broker and a registry, with a topic of this test's own."""

    def __init__(self, kind, broker, registry):
        self.kind, self.broker, self.registry = kind, broker, registry
        self.topic = "users" if kind == "sandbox" else f"test-{uuid.uuid4().hex[:8]}"
        self.env = {"KAFKA_BOOTSTRAP_SERVERS": broker, "SCHEMA_REGISTRY_URL": registry}
        self.config = {"bootstrap.servers": broker, "log_level": 0}
        self.started = []

    def run(self, *args, env=None, **options):
        return run(*args, env=self.env | (env or {}), **options)

    def produce(self, schema, *args, **options):
        return self.run("producer", "--topic", self.topic, "--schema", schema, *args, **options)

    def consume(self, *args, **options):
        return self.run("consumer", "--topic", self.topic, "--exit-at-end", *args, **options)

    def start(self, binary, *args, **streams):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        command = [BIN / binary, "--topic", self.topic, *map(str, args)]
        self.started.append(subprocess.Popen(command, env=CLEAN_ENV | self.env, text=True, **streams))
        return self.started[-1]

    def watch(self, binary, *args, **streams):
        return Watched(self.start(binary, *args, **streams))

    def stop(self):
        for process in self.started:
            process.kill()
            process.wait()

    def administer(self, call, *requests):
        admin = AdminClient(self.config)
        return [answer.result() for answer in getattr(admin, call)(list(requests)).values()]

    def create_topic(self, partitions, settings=None, topic=None, **placement):
        topic = topic or self.topic
        self.administer("create_topics", NewTopic(topic, partitions, config=settings or {}, **placement))
        wait_for(lambda: self.partitions(topic))

    def partitions(self, topic=None):
        """Asking for all topics creates none."""
        found = AdminClient(self.config).list_topics(timeout=30).topics.get(topic or self.topic)
        return found.partitions if found else {}

    def send(self, *values, **options):
        producer = Producer(self.config)
        for value in values:
            producer.produce(self.topic, value, **options)
        assert producer.flush(30) == 0

    def fetch(self, count, topic=None):
        """The first messages of partition 0, as Confluent's client sees them."""
        consumer = Consumer(self.config | {"group.id": "fetch", "enable.auto.commit": False})
        consumer.assign([TopicPartition(topic or self.topic, 0, 0)])
        messages = consumer.consume(count, 30)
        consumer.close()
        assert len(messages) == count
        return messages

    def send_in_transaction(self, *values, commit=True):
        """Each transaction's marker takes an offset."""
        producer = Producer(self.config | {"transactional.id": self.topic})
        producer.init_transactions(60)
        producer.begin_transaction()
        for value in values:
            producer.produce(self.topic, value, partition=0)
        assert producer.flush(30) == 0
        (producer.commit_transaction if commit else producer.abort_transaction)(30)

    def events(self, *args, **options):
        return parsed(self.consume("--output", "events", *args, **options).stdout)

    def committed(self, group):
        consumer = Consumer(self.config | {"group.id": group})
        offset = consumer.committed([TopicPartition(self.topic, 0)], 30)[0].offset
        consumer.close()
        return max(offset, 0)

    def commit(self, group, offset):
        consumer = Consumer(self.config | {"group.id": group})
        consumer.commit(offsets=[TopicPartition(self.topic, 0, offset)], asynchronous=False)
        consumer.close()

    def call(self, path, method="GET", body=None):
        status, text = http(self.registry + path, method, body)
        assert status == 200, text
        return json.loads(text)

    def register(self, subject, schema, references=(), **more):
        """Returns the id. A reference is a name, a subject and a version."""
        listed = [dict(zip(["name", "subject", "version"], one, strict=True)) for one in references]
        body = {"schema": json.dumps(schema), **more} | ({"references": listed} if listed else {})
        return self.call(f"/subjects/{subject}/versions", "POST", body)["id"]

    def audit(self, *readers, **options):
        flags = [f"--reader={reader}" for reader in readers]
        return json.loads(
            self.run("schema-lab", "audit", "--topic", self.topic, *flags, "--format=json", **options).stdout
        )
