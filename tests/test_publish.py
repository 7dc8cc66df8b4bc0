"""`publish` and `check --against registry`, and a repository's whole way from a pull request to a consumer."""

import json
from pathlib import Path

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.serialization import MessageField, SerializationContext
from harness import commit, found, gate, git, parsed, record, save, write

ORDER = """namespace shop;
import schema "../common/address.avsc";
record Order { long id; Address to; State state;%s }
enum State { NEW, PAID }
"""


def publish(stack, *args, **options):
    return stack.run("schema-lab", "publish", *args, **options)


def against_registry(stack, *args, **options):
    return gate(*args, against="registry", env=stack.env, **options)


def held(stack, prefix=""):
    subjects = (name for name in stack.call("/subjects") if name.startswith(prefix))
    return {name.removeprefix(prefix): stack.call(f"/subjects/{name}/versions") for name in subjects}


def references(stack, subject):
    return [
        (one["subject"], one["version"])
        for one in stack.call(f"/subjects/{subject}/versions/latest").get("references", [])
    ]


@pytest.mark.parametrize("kind", ["sandbox", "kafka", "later_kafka"])
def test_from_pull_requests_to_a_consumer(kind, request):
    stack = request.getfixturevalue(kind)
    topic, order, key = stack.topic, f"orders/{stack.topic}-value.avdl", f"orders/{stack.topic}-key.avsc"
    write("schema-lab.toml", f'mode = "full"\n[[subject]]\nfiles = "{{common,stock}}"\nname = "{topic}.{{stem}}"')
    save("common/address.avsc", record("shop.Address", city="string"))
    save("stock/v1.avsc", record("Stock", count="int"))
    save("common/spare.avsc", record("Spare"))
    save(key, record("OrderId", id="long"))
    write(order, ORDER % "")
    commit()
    assert "Registered 6 versions and set 6 modes" in publish(stack).stdout
    stack.produce(f"registry:{topic}-value", "--no-register", input='{"id": 1, "to": {"city": "Oslo"}, "state": "NEW"}')

    address, stock = (lambda zip: record("shop.Address", city="string", zip=zip)), "stock/v2.avsc"
    pull_requests = [
        (lambda: save("common/address.avsc", address("string")), order, "changed", 1),
        (lambda: save("common/address.avsc", address(("string", "none"))), order, "changed", 0),
        (lambda: write(order, ORDER % " int n;"), order, "changed", 1),
        (lambda: write(order, ORDER % " int n = 3;"), order, "changed", 0),
        (lambda: save(key, record("OrderId", id="long") | {"doc": "Id."}), key, "changed", 1),
        (lambda: save(stock, record("Stock", count="string")), stock, "added", 1),
        (lambda: save(stock, record("Stock", count="int", site=("int", 0))), stock, "added", 0),
        (lambda: save("common/new.avsc", record("New", a="int")), "common/new.avsc", "added", 0),
        (lambda: git("mv", "common/spare.avsc", "stock"), "stock/spare.avsc", "moved", 0),
        (lambda: git("rm", "stock/spare.avsc"), "stock/spare.avsc", "deleted", 0),
    ]
    for change, file, word, status in pull_requests:
        git("checkout", "-qB", "pull", "main")
        change()
        commit()
        assert gate(status=status)[file]["status"] == word
        against_registry(stack, status=status)
        if status:
            before = held(stack, topic)
            assert "Nothing was published" in publish(stack, status=1).stderr and held(stack, topic) == before
        else:
            git("branch", "--force", "main")

    assert "would register 4 versions and set 1 mode" in publish(stack, "--dry-run").stdout
    assert "Registered 4 versions and set 1 mode" in publish(stack).stdout
    versions = {"-value": [1, 2], "-key": [1], ".address": [1, 2], ".stock": [1, 2], ".spare": [1], ".new": [1]}
    assert held(stack, topic) == versions
    assert publish(stack).stdout.startswith("Nothing to publish") and held(stack, topic) == versions
    assert {(one["status"], one["mode"]) for one in against_registry(stack).values()} == {("unchanged", "FULL")}
    expected = [] if kind == "kafka" else [(f"{topic}.address", 2), ("shop.State", 1)]
    assert references(stack, f"{topic}-value") == expected

    second = {"id": 2, "to": {"city": "Rome", "zip": "00100"}, "state": "PAID", "n": 4}
    stack.produce(order, "--no-register", input=json.dumps(second))
    first = {"id": 1, "to": {"city": "Oslo", "zip": "none"}, "state": "NEW", "n": 3}
    assert parsed(stack.consume("--schema", f"registry:{topic}-value").stdout) == [first, second]
    confluents = AvroDeserializer(
        SchemaRegistryClient({"url": stack.registry}), conf={"subject.name.strategy.type": "TOPIC"}
    )
    assert confluents(stack.fetch(2)[1].value(), SerializationContext(topic, MessageField.VALUE)) == second


def test_a_subject_is_judged_in_its_own_mode_against_all_that_this_covers(sandbox):
    for schema in [record(a="int"), record(a="int", b=("int", 0))]:
        sandbox.register("orders-value", schema)
    save("orders-value.avsc", record(a="int", b="int"))
    write("schema-lab.toml", 'mode = "full-transitive"')
    assert against_registry(sandbox)["orders-value.avsc"]["mode"] == "BACKWARD"
    publish(sandbox, status=1)
    sandbox.call("/config/orders-value", "PUT", {"compatibility": "BACKWARD_TRANSITIVE"})
    [finding] = against_registry(sandbox, status=1)["orders-value.avsc"]["findings"]
    assert finding["writer"] == "registry:orders-value@1"


def test_a_return_to_an_earlier_version_is_judged_and_registers_nothing(sandbox):
    for schema in [record(a="int"), record(a="long")]:
        sandbox.register("a", schema)
    save("a.avsc", record(a="int"))
    assert found(against_registry(sandbox, status=1)["a.avsc"]) == [("TYPE_MISMATCH", "a")]
    sandbox.register("b", record(a="int"))
    save("b/v1.avsc", record())
    save("b/v2.avsc", record(a="int"))
    done = publish(sandbox, "b")
    assert done.stdout.startswith("Nothing to publish") and "b/v1.avsc is left out" in done.stderr
    sandbox.call("/config/a", "PUT", {"compatibility": "NONE"})
    assert "BACKWARD was assumed" in publish(sandbox, status=1).stdout
    write("schema-lab.toml", 'mode = "none"')
    assert "a.avsc is version 1 of a, and not its latest" in publish(sandbox).stderr


def test_a_shared_type_renews_only_the_latest_version_of_a_history(sandbox):
    save("money.avsc", record("Money", cents="int"))
    save("order/v1.avsc", record(price="Money", old="int"))
    save("order/v2.avsc", record(price="Money"))
    publish(sandbox)
    assert against_registry(sandbox, "order/v1.avsc")["order/v1.avsc"]["status"] == "unchanged"
    save("money.avsc", record("Money", cents="long"))
    assert publish(sandbox).stderr == "" and held(sandbox) == {"money": [1, 2], "order": [1, 2, 3]}
    assert publish(sandbox).stdout.startswith("Nothing to publish")


def test_two_files_for_one_subject_are_an_error_only_here(sandbox):
    save("a/order.avsc", record("A"))
    save("b/order.avsc", record("B"))
    save("fine.avsc", record("Fine"))
    commit()
    gate()
    error = against_registry(sandbox, status=2)["b/order.avsc"]["error"]
    assert "a/order.avsc and b/order.avsc both have the subject order" in error and "[[subject]]" in error
    publish(sandbox, status=2)
    assert held(sandbox) == {}


def test_an_accepted_break_is_published_only_where_the_registry_takes_it(sandbox):
    sandbox.register("b", record(a="int"))
    save("a.avsc", record("A"))
    save("b.avsc", record(a="string"))
    accept = '[[accept]]\nsubject = "b"\nrule = "TYPE_MISMATCH"\nreason = "the topic is empty"\n'
    write("schema-lab.toml", accept)
    assert 'mode = "none"' in publish(sandbox, status=1).stderr and held(sandbox) == {"b": [1]}
    write("schema-lab.toml", accept + '[[subject]]\nfiles = "b.avsc"\nmode = "none"')
    publish(sandbox)
    assert held(sandbox) == {"a": [1], "b": [1, 2]}


def test_a_path_is_published_with_its_types_and_what_cannot_be_a_reference_is_spelled_out(sandbox):
    save("app/top.avsc", record("Top", hen="Hen", egg="Egg", inner="Inner", money="Money", hidden="Hidden"))
    save("lib/hen.avsc", record("Hen", egg=["null", "Egg"]))
    save("lib/egg.avsc", record("Egg", hen=["null", "Hen"]))
    save("lib/outer.avsc", record("Outer", inner=record("Inner", money="Money")))
    save("lib/money/v1.avsc", record("Money", cents="int"))
    save("lib/money/v2.avsc", record("Money", cents="long"))
    save("lib/unused.avsc", record("Unused"))
    save("vendor/hidden.avsc", record("Hidden"))
    write("schema-lab.toml", 'exclude = ["vendor"]')
    publish(sandbox, "app")
    assert held(sandbox) == {"top": [1], "hen": [1], "egg": [1], "outer": [1], "money": [1, 2]}
    assert references(sandbox, "top") == [("hen", 1), ("egg", 1), ("money", 2)] and references(sandbox, "hen") == []
    assert {one["status"] for one in against_registry(sandbox, "app", "lib/money").values()} == {"unchanged"}
    assert sandbox.partitions("top") == {} and not Path(".git").exists()


def test_references_stay_in_their_context(sandbox):
    write("schema-lab.toml", '[[subject]]\nfiles = "qa"\nname = ":.qa:{stem}"')
    save("qa/trip.avsc", record("Trip", at="Geo", by="Car"))
    save("qa/geo.avsc", record("Geo", x="int"))
    save("car.avsc", record("Car"))
    publish(sandbox)
    assert references(sandbox, ":.qa:trip") == [("geo", 1)]
    assert publish(sandbox).stdout.startswith("Nothing to publish")


def test_a_key_keeps_its_id_when_its_type_moves_to_a_file_of_its_own(sandbox):
    sandbox.register("k-key", record("K", id=record("Id", n="long")))
    save("k-key.avsc", record("K", id="Id"))
    save("id.avsc", record("Id", n="long"))
    publish(sandbox)
    assert held(sandbox) == {"k-key": [1], "id": [1]}
