"""The version matrix."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

from confluent_kafka.admin import AdminClient
from harness import BIN, enum, record, run, save, wait_for

OPTIONAL = {"initial": [], "backward": ["email"], "forward": ["country"], "full": ["email", "country"]}


def history():
    save("orders/v1.avsc", record(id="int"))
    save("orders/v2.avsc", record(id="long", note=("string", "")))
    save("orders/v10.avsc", record(id="long", note="string"))
    return "orders"


def test_the_sixteen_cells(lab):
    matrix = json.loads(lab.run("matrix", "--format", "json").stdout)
    assert (matrix["stack"], matrix["versions"], matrix["ok"], len(matrix["cells"])) == (
        lab.kind,
        [*OPTIONAL],
        True,
        16,
    )
    for cell in matrix["cells"]:
        written, read = OPTIONAL[cell["writer"]], OPTIONAL[cell["reader"]]
        assert (cell["predicted"], cell["registry"], cell["observed"]) == ("reads", True, "reads")
        assert (cell["clients"], cell["marks"]) == ({"apache-avro": "reads"}, [])
        assert cell["defaulted"] == [field for field in read if field not in written]
        assert cell["dropped"] == [field for field in written if field not in read]
        sent, defaults = {"email": "ada@example.com", "country": "UK"}, {"email": None, "country": "USA"}
        assert cell["records"][0] == {"name": "Ada", "age": 36} | {
            f: (sent if f in written else defaults)[f] for f in read
        }


def test_a_breaking_history_shows_its_broken_cells(lab):
    cells = json.loads(lab.run("matrix", history(), "--format", "json", status=1).stdout)["cells"]
    reads = [True, True, False, False, True, True, False, True, True]
    assert [cell["registry"] for cell in cells] == reads
    assert [(cell["predicted"], cell["observed"]) for cell in cells] == [
        ("reads" if ok else "breaks",) * 2 for ok in reads
    ]
    lab.run("matrix", "orders", "--mode", "backward")
    lab.run("matrix", "orders", "--mode", "backward-transitive", status=1)


def test_generated_records_reach_every_branch_and_symbol():
    schema = record(a={"type": "array", "items": ["null", "int", enum("A", "B", "C")]})
    [cell] = json.loads(run("schema-lab", "matrix", save("v1.avsc", schema), "--format", "json").stdout)["cells"]
    items = {item for one in cell["records"] for item in one["a"]}
    assert {None, "A", "B", "C"} < items and any(isinstance(item, int) for item in items)


def test_a_registry_that_disagrees_is_pointed_out(kafka):
    versions = save("v1.avsc", record(a=enum("A", "B"))), save("v2.avsc", record(a=enum("A")))
    shown = kafka.run("schema-lab", "matrix", *versions, "--bootstrap-server", kafka.broker, status=1).stdout
    assert "the registry disagrees: it accepts this pair" in shown and shown.count("✓ registry accepts") == 1


def test_it_runs_twice_at_once_and_leaves_nothing(kafka):
    admin = AdminClient(kafka.config)

    def state():
        topics = {topic for topic in admin.list_topics(timeout=30).topics if not topic.startswith("__")}
        return topics, sorted(kafka.call("/subjects")), kafka.call("/config")

    before = state()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: kafka.run("schema-lab", "matrix", "--bootstrap-server", kafka.broker), range(2)))
    wait_for(lambda: state() == before)


def test_the_other_formats_keep_names_as_text():
    versions = save("<b>|1.avsc", record(a="int")), save("v2.avsc", record(a="string"))

    def shown(format):
        return run("schema-lab", "matrix", *versions, "--format", format, status=1).stdout

    cases = ElementTree.fromstring(shown("junit")).findall(".//testcase")
    assert [case.find("failure") is not None for case in cases] == [False, True, True, False]
    assert r"&lt;b&gt;\|1.avsc" in shown("markdown")
    assert "<b>|" not in shown("html")


def test_the_other_binaries_are_looked_for_beside_it_only(tmp_path):
    done = subprocess.run([shutil.copy(BIN / "schema-lab", tmp_path), "matrix"], env={"PATH": BIN}, capture_output=True)
    assert done.returncode == 2 and b"cargo build" in done.stderr
