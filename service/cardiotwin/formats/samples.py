"""Samples written as decimals between white space, as in FHIR, HL7 aECG and Philips files."""

import math
from contextlib import suppress
from importlib.util import find_spec
from typing import cast

import numpy as np
import orjson

from cardiotwin.ecg.validation import require_sample_count
from cardiotwin.errors import Fault
from cardiotwin.values import Floats

# simdjson makes no Python object for each number, but has wheels only up to Python 3.13.
if HAS_SIMDJSON := bool(find_spec("simdjson")):
    import simdjson

_SPACE, _COMMA, _STRAY = b" ,?"
_PLAIN = bytes(
    _SPACE if code in b" \t\r\n" else code if code in b"0123456789.+-eELU" else _STRAY
    for code in range(256)
)
_MISSING = frozenset((b"E", b"L", b"U"))


def spaced_samples(data: str, count_so_far: int, field: str, faults: list[Fault]) -> Floats:
    """Decimals between white space, with NaN for FHIR's E, L and U."""
    text = data.strip().replace("\N{NO-BREAK SPACE}", " ").encode().translate(_PLAIN)
    array = bytearray(b"[%b]" % text)
    codes = np.frombuffer(array, np.uint8)
    spaces = codes == _SPACE
    gaps = spaces[:-1] > spaces[1:]
    require_sample_count(count_so_far + int(np.count_nonzero(gaps)) + 1, field)
    if _STRAY not in text:
        codes[:-1] += gaps.view(np.uint8) * (_COMMA - _SPACE)
        # Most samples are JSON's numbers too, and parse many times faster as such.
        with suppress(ValueError, RuntimeError):  # the second is for a number past 64 bits
            return _json_floats(array)
        with suppress(ValueError):
            words = text.split()
            return np.array([math.nan if word in _MISSING else float(word) for word in words])
    message = "must hold decimal numbers, or E, L or U for a missing one, separated by spaces"
    faults.append(Fault("samples", message, field))
    return np.empty(0)


def _json_floats(array: bytearray) -> Floats:
    if HAS_SIMDJSON:
        parsed = cast("simdjson.Array", simdjson.Parser().parse(array))
        return np.frombuffer(parsed.as_buffer(of_type="d"))
    return np.fromiter(orjson.loads(array), np.float64)
