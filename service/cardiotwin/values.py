"""Base types that every layer shares."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Floats = NDArray[np.floating]
Ints = NDArray[np.integer]
Flags = NDArray[np.bool_]
# A Value as plain data. One validation of many costs far less than a constructor for each.
Fields = dict[str, Any]
# A trained graph: takes its inputs by keyword and returns its outputs by name.
Network = Callable[..., dict[str, NDArray[Any]]]


class Value(BaseModel):
    """An immutable part of a result, which serialises to JSON."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Notice(Value):
    """Something a reader must know: a stable code for programs and a sentence for people."""

    code: str
    message: str
