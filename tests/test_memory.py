"""The benchmark's extreme inputs stay under its goal. Unlike time, memory hardly depends on the machine's load."""

import extremes
import memory
import pytest
from harness import record, report, save
from rig import Rig


@pytest.mark.parametrize("name", extremes.ALL)
def test_an_extreme_input_takes_little_memory(kafka, tmp_path, monkeypatch, name):
    for variable, value in kafka.env.items():
        monkeypatch.setenv(variable, value)
    assert 0 < memory.measure(Rig(tmp_path, rounds=1, scale=1), extremes.ALL[name]) < memory.GOAL


def test_large_witnesses_go_to_the_first_findings_only():
    old, new = (record(**{f"f{n}": ["null", kind] for n in range(2_000)}) for kind in ("string", "int"))
    findings = report(save("old.avsc", old), save("new.avsc", new), status=1)["findings"]
    witnessed = [finding["witness"] is not None for finding in findings]
    assert len(findings) == 2_000 and 20 < sum(witnessed) < 1_000 and witnessed == sorted(witnessed, reverse=True)


def test_a_row_far_larger_than_its_message_is_unreadable_and_spoils_no_other(kafka):
    def items(**fields):
        return record(items={"type": "array", "items": record("Item", **fields)})

    kafka.produce(save("writer.avsc", items()), input="".join(f'{{"items": {[{}] * n}}}' for n in (1, 100, 2)))
    reader = save("reader.avsc", items(text=("string", "x" * 100_000)))
    said = kafka.consume("--schema", reader, "--parquet", "lake", "--on-error", "skip").stderr
    assert "@1" in said and "limit of 4 MiB" in said and "wrote 2 rows" in said
