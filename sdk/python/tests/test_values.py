"""Values and frames, with no sidecar."""

import dataclasses
import datetime
import enum
import io
import json
import pickle
import random
import sys
import unittest
import uuid
from pathlib import PurePath
from typing import Any, cast

import hutch
from hutch._core.results import never_begun, result_of
from hutch._link import frames
from hutch._protocol import MAX_DEPTH
from hutch._values import plain, revive

CHARACTERS = 'a"\\\n\0é\u2028😀'


def random_value(chance: random.Random, depth: int) -> Any:
    text = "".join(chance.choices(CHARACTERS, k=chance.randrange(6)))
    kind = chance.randrange(3) if depth else 0
    if kind == 0:
        return chance.choice([None, True, -(2**70), chance.random(), text, chance.randbytes(chance.randrange(5))])
    members = [random_value(chance, depth - 1) for _ in range(chance.randrange(4))]
    return members if kind == 1 else {f"{text}{i}": member for i, member in enumerate(members)}


def read(data: bytes) -> Any:
    reader = frames.Reader(cast("io.RawIOBase", io.BytesIO(data)))
    while (message := reader.next()) is None:
        reader.fill()
    return message


def nested(depth: int) -> Any:
    return json.loads("[" * depth + "]" * depth)


class Values(unittest.TestCase):
    def test_any_value_comes_back_as_it_went(self) -> None:
        chance = random.Random(1)
        for size in [0] * 300 + [300_000]:
            value = [random_value(chance, 4), "".join(chance.choices(CHARACTERS, k=size)) * 3]
            sent = list(frames.frames_of(frames.encode({"jsonrpc": "2.0", "result": plain(value, "value")})))
            self.assertEqual(len(sent) > 1, size > 0)
            self.assertLessEqual(max(map(len, sent)), 1 << 20)
            self.assertEqual(revive(read(b"".join(sent))["result"]), value)

    def test_conversions(self) -> None:
        @dataclasses.dataclass
        class Row:
            day: datetime.date
            data: bytearray

        class Color(enum.Enum):
            RED = "r"

        value = (Row(datetime.date(2031, 5, 4), bytearray(b"\0")), {404: Color.RED}, PurePath("a"), uuid.UUID(int=0))
        want = [{"day": "2031-05-04", "data": {"$bytes": "AA=="}}, {"404": "r"}, "a", str(uuid.UUID(int=0))]
        self.assertEqual(plain(value, "value"), want)
        self.assertEqual(plain(nested(MAX_DEPTH), "value"), nested(MAX_DEPTH))

    def test_what_json_would_change_is_refused(self) -> None:
        cycle: list[object] = []
        cycle += [cycle, cycle]
        for value, words in [
            ({"a": [0, float("nan")]}, "value['a'][1] is nan"),
            ([{1}], "value[0] is of the type set"),
            (print, "builtin_function"),
            ({1: 0, "1": 0}, "two keys"),
            ({None: 0}, "key of the type NoneType"),
            ({"$bytes": "AA=="}, "reserved"),
            (cycle, "contains itself"),
            (nested(MAX_DEPTH + 1), "500 levels"),
            ("\ud800", "surrogate"),
        ]:
            with self.subTest(words), self.assertRaises(hutch.HutchError) as caught:
                frames.encode({"value": plain(value, "value")})
            self.assertIn(words, str(caught.exception))

    def test_malformed_bytes_stay_a_dict(self) -> None:
        for member in ["A", "A A==", "é", 1, None, []]:
            self.assertEqual(revive([{"$bytes": member}]), [{"$bytes": member}])

    @unittest.skipUnless(hasattr(sys, "get_int_max_str_digits"), "this Python reads any integer")
    def test_a_long_integer_fails_its_run(self) -> None:
        message = read(b'{"jsonrpc":"2.0","id":1,"result":[%s]}\n' % (b"9" * 100_000))
        result = result_of(never_begun() | {"ok": True, "error": None, "value": message["result"]})
        self.assertEqual((result.ok, result.value, result.error and result.error.code), (False, None, "script_error"))

    def test_deep_nesting_fails_its_call(self) -> None:
        message = read(b'{"jsonrpc":"2.0","id":7,"result":%s%s}\n' % (b"[" * 400_000, b"]" * 400_000))
        self.assertEqual(message["id"], 7)
        self.assertIn("nested", message["error"]["message"])

    def test_errors_cross_processes(self) -> None:
        error = hutch.PluginError("LIMIT", "too much")
        error.plugin_stack = "at main.js"
        for original in (error, hutch.ToolError("gone", "it left", in_doubt=True)):
            copy = pickle.loads(pickle.dumps(original))
            self.assertEqual((type(copy), str(copy), vars(copy)), (type(original), str(original), vars(original)))
