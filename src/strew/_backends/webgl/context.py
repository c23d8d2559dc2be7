"""Opening a GL context without a window, and the devices to try it on."""

from __future__ import annotations

import importlib
import itertools
import re
import sys
from collections.abc import Iterable
from typing import Any

from ..._base import limits
from ..._base.errors import BackendError

# moderngl cannot list devices and its errors have no types. These are its words for a device that
# exists but gives no OpenGL 3.3 context.
_DEVICE_FAILED = re.compile(
    r"egl(GetPlatformDisplayEXT|Initialize|ChooseConfig|BindAPI|CreateContext) failed"
    r"|Requested OpenGL version"
)


class NoSuchDevice(BackendError):
    """The index is past the last device, or a library is missing, so no later index can work."""


def devices() -> Iterable[int | None]:
    """The indices of the EGL devices to try, in order. Without EGL there is one choice, None."""
    if sys.platform != "linux":
        return [None]
    chosen = limits.setting("GLCONTEXT_DEVICE_INDEX", 0)
    return itertools.count() if chosen is None else [chosen]


def open_context(device: int | None) -> Any:
    try:
        moderngl: Any = importlib.import_module("moderngl")
    except ImportError as error:
        raise NoSuchDevice(
            f"moderngl does not load ({error}). Install strew's webgl extra, or run "
            "`pip install moderngl`."
        ) from error
    options = {} if device is None else {"backend": "egl", "device_index": device}
    # Each new context becomes what moderngl.get_context() gives, which is the user's to decide.
    default = moderngl._store.default_context
    try:
        return moderngl.create_context(330, standalone=True, **options)
    except Exception as error:
        kind = BackendError if _DEVICE_FAILED.match(str(error)) else NoSuchDevice
        where = "" if device is None else f" on EGL device {device}"
        raise kind(
            f"no OpenGL 3.3 context opens{where} ({error}). Install your GPU's driver, or Mesa's "
            "EGL: on Debian and Ubuntu, `apt-get install libegl1 libgl1 libgl1-mesa-dri`."
        ) from error
    finally:
        moderngl._store.default_context = default
