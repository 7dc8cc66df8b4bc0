"""fastavro reading a container file as JSON lines, with a fast JSON library.

read_file.py READER.avsc FILE.avro >records
"""

import sys
from pathlib import Path

import fastavro
import orjson

with open(sys.argv[2], "rb") as file:
    records = fastavro.reader(file, orjson.loads(Path(sys.argv[1]).read_bytes()))
    sys.stdout.buffer.writelines(orjson.dumps(record) + b"\n" for record in records)
