"""What the tests of bundles and traces share: the program, and the framing as the manual gives it."""

import ctypes
import json
import os
import struct
import subprocess
from pathlib import Path

import pytest

TINCT = Path(os.environ["TINCT"])
FIXTURES = Path(__file__).parent / "fixtures"

checksum = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
checksum.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64
checksum.restype = ctypes.c_uint64


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tinct(*words, status=0, **environment):
    done = subprocess.run([TINCT, *words], capture_output=True, text=True, env=os.environ | environment)
    assert done.returncode == status, done.stderr
    return done


def refusal(*words, **environment):
    return tinct(*words, status=1, **environment).stderr


def read_records(path):
    """Each record as its JSON and its data."""
    contents, at, records = Path(path).read_bytes(), 16, []
    while (sizes := struct.unpack_from("<QQ", contents, at))[0]:
        data_at = at + 32 + sizes[0]
        records.append((json.loads(contents[at + 32 : data_at]), contents[data_at : data_at + sizes[1]]))
        at = data_at + sizes[1]
    return records


def write_records(path, kind, records, version=1):
    contents = b"\x89Tinct\r\n\x1a\n\0" + kind + struct.pack("<I", version)
    chain = checksum(contents, len(contents), 0)
    for text, data in [(json.dumps(value).encode(), data) for value, data in records] + [(b"", b"")]:
        head = struct.pack("<QQQ", len(text), len(data), checksum(text + data, len(text + data), 0))
        chain = checksum(head, len(head), chain)
        contents += head + struct.pack("<Q", chain) + text + data
    Path(path).write_bytes(contents)


def places(value):
    """Each container within some JSON, with each of its keys."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in list(keys):
        yield value, key
        yield from places(value[key])
