"""A driver for the webgl backend whose context is WebGL 2 in headless Chromium."""

import base64
import itertools
import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from strew._backends.webgl import programs
from strew._backends.webgl.backend import WebGL
from strew._engine import registry
from strew._engine.backend_entry import BackendEntry

ANY_GPU = ["--enable-gpu", "--ignore-gpu-blocklist"]
SOFTWARE = ["--use-angle=swiftshader"]
FLAGS = [
    "--enable-unsafe-swiftshader",  # Software WebGL, where there is no GPU.
    "--disable-gpu-watchdog",  # One TensorFlow.js scatter may draw for many seconds.
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


class Browser:
    """Queues the backend's calls, and has player.js carry them out when an answer is needed."""

    def __init__(self, renderer):
        from playwright.sync_api import Error, sync_playwright

        self.playwright = sync_playwright().start()
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        self.chromium = self.playwright.chromium.launch(
            executable_path=find_chromium(), args=renderer + FLAGS, chromium_sandbox=not is_root
        )
        # Where no GPU works, Chromium starts its renderer again, and the first contexts are lost.
        for tries_left in reversed(range(5)):
            self.page = self.chromium.new_page()
            self.page.add_script_tag(path=Path(__file__).with_name("player.js"))
            try:
                self.facts = self.page.evaluate("player.facts()")
                break
            except Error:
                if not tries_left:
                    raise
        self.facts["browser"] = f"Chromium {self.chromium.version}"
        self.max_side = self.facts.pop("side")
        self.compiled = set()
        self.queue = []
        self.recording = None  # A list here receives every command that is played.
        self.ids = itertools.count()

    def close(self):
        self.chromium.close()
        self.playwright.stop()

    def play(self, answer="null"):
        commands, self.queue = self.queue, []
        if self.recording is not None:
            self.recording += commands
        script = f"text => {{ player.play(JSON.parse(text)); player.check(); return {answer} }}"
        return self.page.evaluate(script, json.dumps(commands))

    def compile(self, variant):
        if variant not in self.compiled:
            self.queue.append(["compile", str(variant), *programs.sources(variant)])
            self.compiled.add(variant)

    def create(self, format):
        self.queue.append(["create", id := next(self.ids), *format])
        return id, format

    def destroy(self, texture):
        self.queue.append(["destroy", texture[0]])

    def write(self, texture, where, data):
        self.queue.append(["write", texture[0], where, base64.b64encode(data).decode()])

    def read(self, texture, where, data):
        id, format = texture
        self.queue.append(["read", id, where])
        texels = np.frombuffer(base64.b64decode(self.play("player.lastReadAsBase64()")), "u4")
        data.view(format.channel)[:] = texels.reshape(-1, 4)[:, : format.channels].ravel()

    def draw(self, draw):
        self.compile(draw.variant)
        textures = {name: texture[0] for name, texture in draw.textures.items()}
        self.queue.append(["draw", str(draw.variant), draw.target[0], textures, *draw[3:]])

    check = finish = play


@contextmanager
def webgl_in_chromium(renderer=ANY_GPU):
    """Within the block, backend="webgl" draws in the browser. Gives that backend.

    Playwright stays on the thread that started it, so reach the page through `backend.worker`.
    """
    backend, usual = WebGL(lambda: Browser(renderer)), registry.find("webgl")
    registry.add(BackendEntry("webgl", lambda: lambda: backend, usual.priority, usual.own_kernels))
    try:
        yield backend
    finally:
        registry.add(usual)
        backend.worker.call(backend.driver.close)
        backend.worker.stop()
