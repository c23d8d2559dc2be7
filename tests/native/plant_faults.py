"""Show that the tests catch faults: `python tests/native/plant_faults.py`.

It plants one fault at a time in a copy of the sources, builds that, and expects the tests to fail.
The environment needs the test group and the build requirements of pyproject.toml.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
COPY = ROOT / "build/planted"

# What the fault is, its file in csrc/kernels, a pattern and its replacement.
FAULTS = [
    ("an off-by-one bound", "coordinates.cpp", r"outside \|= value >=", "outside |= value >"),
    ("a dropped tail", "convert.cpp", r"end - begin\)", "(end - begin) / 4 * 4)"),
    (
        "a cell in two threads",
        "scheduler.h",
        r"run\(low, high, owner\)\)",
        "run(low / 2, high, owner))",
    ),
    ("a block out of order", "scatter/blocks.h", r"= backwards \? part.end", "= false ? part.end"),
    (
        "pages out of order",
        "scatter/buckets.cpp",
        r"size_t task = 1; task < tasks_; \+\+task",
        "size_t task = tasks_; --task > 0;",
    ),
    ("a wrong wrap", "indexing.cpp", r"value %= size;", "value -= size;"),
]


def passes():
    site = COPY / "site"
    shutil.rmtree(site, ignore_errors=True)
    pip = ["pip", "install", "-q", "--no-deps", "--no-build-isolation", "-Cbuild-dir=objects"]
    subprocess.run([sys.executable, "-m", *pip, "--target", site, COPY], check=True)
    tests = ["pytest", "-qx", "tests/differential", "-k", "instruction_set"]
    environment = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run(
        [sys.executable, "-m", *tests], cwd=ROOT, env=environment, capture_output=True
    )
    return done.returncode == 0


def main():
    for name in "csrc", "src":
        ignored = shutil.ignore_patterns("*.so", "*.wasm", "*.cwasm")
        shutil.copytree(
            ROOT / name, COPY / name, dirs_exist_ok=True, ignore=ignored, copy_function=shutil.copy
        )
    for name in "pyproject.toml", "CMakeLists.txt", "README.md", "LICENSE":
        shutil.copy(ROOT / name, COPY)
    if not passes():
        raise SystemExit("The tests fail with no fault planted.")
    for fault, file, pattern, replacement in FAULTS:
        path = COPY / "csrc/kernels" / file
        sound = path.read_text()
        faulty, found = re.subn(pattern, replacement, sound, count=1)
        path.write_text(faulty)
        if not found or passes():
            raise SystemExit(f"Not {'caught' if found else 'planted'}: {fault}")
        print(f"Caught: {fault}", flush=True)
        path.write_text(sound)


if __name__ == "__main__":
    main()
