"""Logins, TLS, and a registry that misbehaves."""

import base64
import socket
import socketserver
import ssl
import subprocess
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion
from harness import ADA, Lines, framed, free_ports, http, parsed, record, run, save, wait_for


class Front(BaseHTTPRequestHandler):
    """Stands before the real registry. The server's `fault` is a status to answer with, or "down"."""

    def do_GET(self):
        server = self.server
        server.asked.append((time.monotonic(), self.path))
        if server.pauses and "/ids/" in self.path:
            self.send_response(429)
            self.send_header("Retry-After", server.pauses.pop())
            return self.end_headers()
        if server.fault:
            server.refused += 1
            return None if server.fault == "down" else self.send_error(server.fault)
        if server.collisions and self.command == "POST" and self.path.endswith("/versions"):
            server.collisions -= 1
            self.rfile.read(int(self.headers["Content-Length"]))
            return self.send_error(409)
        if server.login and self.headers["Authorization"] != server.login:
            return self.send_error(401)
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        status, text = http(server.target + self.path, self.command, parsed(body)[0] if body else None)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        cut = server.cuts.pop() if server.cuts and "/versions/" in self.path else None
        if cut != "with no length":
            self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode()[: 20 if cut else None])

    do_POST = do_GET

    def log_message(self, *args):
        pass


@pytest.fixture
def front(kafka):
    with ThreadingHTTPServer(("127.0.0.1", 0), Front) as server:
        server.target, server.fault, server.login, server.refused = kafka.registry, None, None, 0
        server.collisions, server.pauses, server.cuts, server.asked = 0, [], [], []
        server.url = f"http://localhost:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("fault", ["down", 429, 503])
def test_the_registry_goes_and_comes_back(kafka, front, fault):
    kafka.produce("initial", input=ADA)
    consumer = kafka.start("consumer", "--registry-url", front.url, "--group", kafka.topic, "--on-error", "skip")
    shown = Lines(consumer.stdout)
    shown.next()
    front.fault = fault
    kafka.produce("forward", input=ADA)
    wait_for(lambda: front.refused > 3)
    front.fault = None
    assert "USA" in shown.next()


def test_a_collision_of_registrations_is_tried_again(kafka, front):
    front.collisions = 2
    assert "1 record delivered" in kafka.produce("initial", "--registry-url", front.url, input=ADA).stderr
    assert front.collisions == 0


def test_a_lasting_outage_fails_the_run_and_marks_nothing_bad(kafka, front):
    kafka.produce("initial", input=ADA)
    flags = ["--registry-url", front.url, "--group", kafka.topic, "--on-error", "skip", "--patience", 4]
    consumer = kafka.start("consumer", *flags)
    consumer.stdout.readline()
    front.fault = 500
    kafka.produce("forward", input=ADA)
    assert consumer.wait(25) == 2 and "skipped" not in consumer.stderr.read()
    assert kafka.committed(kafka.topic) == 1


def test_a_truncated_answer_for_a_reference_is_asked_for_again(sandbox, front):
    # Apicurio's copy of Confluent's API takes no references.
    sandbox.register("part", record("Part", n="int"))
    sandbox.send(framed(sandbox.register("users-value", record(part="Part"), [("Part", "part", 1)]), b"\x02"))
    front.target, front.cuts = sandbox.registry, ["with a length", "with no length"]
    assert parsed(sandbox.consume("--registry-url", front.url).stdout) == [{"part": {"n": 1}}] and not front.cuts


@pytest.mark.parametrize("spelling", [str, lambda seconds: formatdate(time.time() + seconds + 2, usegmt=True)])
def test_retry_after_is_honoured(kafka, front, spelling):
    kafka.produce("initial", input=ADA)
    front.pauses = [spelling(2)]
    assert "Ada" in kafka.consume("--registry-url", front.url).stdout
    refused, answered = (when for when, path in front.asked if "/ids/" in path)
    assert answered - refused >= 2

    front.pauses, front.asked = [spelling(3_600)], []
    assert "asks for a pause" in kafka.consume("--registry-url", front.url, status=2).stderr
    assert sum("/ids/" in path for _, path in front.asked) == 1


def test_binary_keys_cost_a_few_requests_and_hide_no_avro_key(kafka, front):
    kafka.produce("initial", input=ADA)
    value, producer = kafka.fetch(1)[0].value(), Producer(kafka.config)
    for number in range(2_000):
        producer.produce(kafka.topic, value, key=(number << 24).to_bytes(8))
    assert producer.flush(30) == 0
    kafka.produce("initial", "--key-field", "name", "--key-schema", save("key.avsc", "string"), input=ADA)
    events = parsed(kafka.consume("--registry-url", front.url, "--output", "events").stdout)
    assert len(events) == 2_002 and len(front.asked) < 30
    assert events[-1]["key"] == "Ada" and "key_schema_id" in events[-1]


def speak_tls(front, certificates):
    """Has the front speak TLS, and returns its context."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates / "both.pem")
    front.get_request = lambda: (lambda pair: (context.wrap_socket(pair[0], server_side=True), pair[1]))(
        front.socket.accept()
    )
    front.url = front.url.replace("http", "https")
    return context


def test_a_client_certificate_for_the_registry(kafka, front, certificates):
    context, cert, key = speak_tls(front, certificates), certificates / "cert.pem", certificates / "key.pem"
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(cert)
    kafka.env |= {"SCHEMA_REGISTRY_URL": front.url, "SCHEMA_REGISTRY_CA": str(cert)}
    for words in [
        f"rsa -in {key} -traditional -aes256 -passout pass:hunter22 -out locked.pem",
        f"pkcs12 -export -in {cert} -inkey {key} -passout pass:hunter22 -out store.p12",
    ]:
        subprocess.run(["openssl", *words.split()], check=True, capture_output=True)

    def subjects(*settings, status=0):
        flags = [f"-Xschema.registry.ssl.{setting}" for setting in settings]
        return kafka.run("schema-lab", "subjects", "--patience", 1, *flags, status=status).stderr

    subjects(status=2)
    subjects(f"certificate.location={cert}", f"key.location={key}")
    subjects(f"certificate.location={certificates}/both.pem")
    subjects(f"certificate.location={cert}", "key.location=locked.pem", "key.password=hunter22")
    subjects("keystore.location=store.p12", "keystore.password=hunter22", "keystore.type=PKCS12")
    said = subjects(f"certificate.location={cert}", "key.location=locked.pem", "key.password=wrong-one", status=2)
    assert "ssl.key.password" in said and "wrong-one" not in said
    assert "ssl.certificate.location" in subjects(f"key.location={key}", status=2)


def test_the_next_of_several_registries_takes_over(kafka, front):
    closed = f"http://localhost:{free_ports(1)[0]}"
    kafka.env["SCHEMA_REGISTRY_URL"] = f"{closed}, {front.url},{kafka.registry}"
    kafka.produce("initial", input=ADA)
    consumer = kafka.start("consumer")
    shown = Lines(consumer.stdout)
    assert "Ada" in shown.next() and any("/ids/" in path for _, path in front.asked)
    front.fault = 503
    kafka.produce("forward", input=ADA)
    assert "USA" in shown.next()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        frozen = f"http://localhost:{silent.getsockname()[1]}"
        assert "Ada" in kafka.consume("--registry-url", f"{frozen},{kafka.registry}", "--patience", 4).stdout
        said = kafka.consume("--registry-url", f"{frozen},{closed}", "--patience", 1, status=2).stderr
    assert f"{frozen} or {closed}" in said


def test_registry_logins_and_a_custom_ca(kafka, front, certificates):
    speak_tls(front, certificates)
    kafka.env["SCHEMA_REGISTRY_URL"] = url = front.url
    assert "cannot trust" in kafka.produce("initial", input=ADA, status=2).stderr
    kafka.env["SCHEMA_REGISTRY_CA"] = str(certificates / "cert.pem")

    front.login = "Basic " + base64.b64encode(b"lab:s3cr@t").decode()
    kafka.produce("initial", input=ADA, env={"SCHEMA_REGISTRY_BASIC_AUTH": "lab:s3cr@t"})
    assert "Ada" in kafka.consume("--registry-url", url.replace("//", "//lab:s3cr%40t@")).stdout
    said = kafka.consume("--registry-url", url.replace("//", "//lab:wrong-one@"), status=2).stderr
    assert "refuses the login" in said and "wrong-one" not in said

    front.login = "Bearer t0ken"
    assert "Ada" in kafka.consume("-X", "bearer.auth.token=t0ken").stdout


@pytest.mark.parametrize("mechanism, password", [("PLAIN", "plain-secret"), ("SCRAM-SHA-256", "scram-secret")])
def test_sasl_ssl(kafka, cluster, certificates, mechanism, password):
    admin = AdminClient(kafka.config)
    user = UserScramCredentialUpsertion("lab", ScramCredentialInfo(ScramMechanism.SCRAM_SHA_256, 4096), b"scram-secret")
    admin.alter_user_scram_credentials([user])["lab"].result()
    settings = [
        "# as saved on Windows",
        "security.protocol = SASL_SSL",
        f"sasl.mechanism={mechanism}",
        "sasl.username=lab",
    ]
    Path("client.conf").write_text("\r\n".join([*settings, f"ssl.ca.location={certificates}/cert.pem"]), "utf-8-sig")
    secure = ["--bootstrap-server", cluster.secure, "-F", "client.conf"]
    kafka.produce("initial", *secure, input=ADA, env={"KAFKA_SASL_PASSWORD": password})
    assert "Ada" in kafka.consume(*secure, "-X", f"sasl.password={password}").stdout
    kafka.run("schema-lab", "matrix", *secure, "-X", f"sasl.password={password}")
    said = kafka.consume(*secure, "-X", "sasl.password=wrong-one", status=2).stderr
    assert "cannot log in" in said and "wrong-one" not in said


@pytest.mark.parametrize(
    "setting", ["hunter22", "sasl.pasword=hunter22", "sasl.password hunter22==", "sasl.jaas.config=password=hunter22"]
)
def test_a_mistyped_secret_is_not_echoed(sandbox, setting):
    assert "hunter22" not in sandbox.consume("-X", setting, status=2).stderr


def test_a_remote_broker_needs_its_registry_named():
    # The refusal comes before any connection is tried.
    for command in [["consumer"], ["producer", "--schema", "full"], ["schema-lab", "matrix"]]:
        assert "--registry-url" in run(*command, "--bootstrap-server", "kafka.invalid:9092", status=2).stderr


def test_the_systems_cas_are_trusted(kafka, cluster, certificates):
    login = ["security.protocol=SASL_SSL", "sasl.mechanism=PLAIN", "sasl.username=lab", "sasl.password=plain-secret"]
    secure = ["--bootstrap-server", cluster.secure, *(f"-X{setting}" for setting in login)]
    kafka.produce("initial", *secure, input=ADA, env={"SSL_CERT_FILE": str(certificates / "cert.pem")})
    # A test must not add its CA to the machine's store, so the log shows that the store is loaded.
    kafka.env |= {"SSL_CERT_FILE": "", "SSL_CERT_DIR": ""}
    said = kafka.consume(*secure, "-X", "debug=security", status=2).stderr
    assert "Setting default CA certificate location" in said and 'to "/' in said
    assert "certificate verify failed" in said.split("error: TLS")[1] and "plain-secret" not in said


@pytest.mark.parametrize(
    "command", [["consumer"], ["producer", "--raw"], ["schema-lab", "matrix"]], ids=lambda one: one[-1]
)
@pytest.mark.parametrize(
    "fault, cause",
    [
        ("unknown CA", "verify failed"),
        ("another host", "verify failed"),
        ("no client certificate", "certificate required"),
    ],
)
def test_a_tls_failure_is_named_at_once(certificates, command, fault, cause):
    context, connections = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
    context.load_cert_chain(certificates / "both.pem")
    if fault == "no client certificate":
        context.verify_mode = ssl.CERT_REQUIRED

    class Handshake(socketserver.BaseRequestHandler):
        def handle(self):
            connections.append(self.client_address)
            with context.wrap_socket(self.request, server_side=True, do_handshake_on_connect=False) as secured:
                with pytest.raises(OSError):
                    secured.do_handshake()
                # Closing with unread data would reset the connection before the alert is read.
                secured.shutdown(socket.SHUT_WR)
                while secured.recv(4096):
                    pass

    host = "127.0.0.2" if fault == "another host" else "127.0.0.1"
    trust = [] if fault == "unknown CA" else ["-X", f"ssl.ca.location={certificates}/cert.pem"]
    with socketserver.ThreadingTCPServer((host, 0), Handshake) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        broker = f"{host}:{server.server_address[1]}"
        said = run(*command, "--bootstrap-server", broker, "-X", "security.protocol=SSL", *trust, status=2).stderr
        server.shutdown()
    assert "TLS with Kafka" in said and cause in said and len(connections) < 30


def test_the_wrong_protocol_for_a_port_is_named(kafka, cluster, certificates):
    for flags in [
        ["--bootstrap-server", cluster.secure],
        ["-X", "security.protocol=SSL"],
        [
            "--bootstrap-server",
            cluster.secure,
            "-X",
            "security.protocol=SSL",
            "-X",
            f"ssl.ca.location={certificates}/cert.pem",
        ],
    ]:
        assert "Check that security.protocol" in kafka.consume(*flags, status=2).stderr
