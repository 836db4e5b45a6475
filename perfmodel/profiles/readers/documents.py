"""What the readers of JSON profiles share."""

from __future__ import annotations

import json
from collections.abc import Callable, Sized
from typing import Any

from cochange.common.errors import CochangeError
from cochange.common.readers import Input
from perfmodel.profiles.profile import Recording
from perfmodel.profiles.stacks import FrameNumbers

Json = dict[str, Any]

MAX_CHARACTERS = 256 * 2**20
MAX_DEPTH = 10_000


def read_document(
    file: Input,
    numbers: FrameNumbers,
    convert: Callable[[Json, FrameNumbers], Recording],
    *,
    kind: str,
) -> Recording:
    """Convert a file's JSON. Whatever does not fit its format ends in one message."""
    content = file.text(MAX_CHARACTERS)
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise CochangeError(
            f"Its JSON is cut off or damaged ({error}). Record again, and let the profiler finish."
        ) from None
    try:
        return convert(document, numbers)
    except CochangeError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise CochangeError(f"It is not a {kind} profile: {problem}. Record it again.") from None


def require_shallow(stack: Sized) -> None:
    """Refuse a stack that is too deep, or that runs in a circle."""
    if len(stack) > MAX_DEPTH:
        raise CochangeError(f"A stack is over {MAX_DEPTH:,} frames deep, which is the limit.")
