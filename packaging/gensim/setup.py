"""Compiles gensim, unchanged, for the running Python.

gensim has no wheel for Python 3.14, and the C files in its source archive are too old to compile there. Its wheel
for 3.13 holds newer ones, so this takes that wheel's sources. Any platform's would do; `wheel.txt` pins one.
"""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy
from setuptools import Extension, find_packages, setup

SOURCES = Path("build", "sources")

if not SOURCES.exists():
    download = ["--quiet", "--no-deps", "--only-binary=:all:", "--requirement=wheel.txt", "--dest=build"]
    target = ["--python-version=3.13", "--platform=manylinux_2_28_x86_64"]
    subprocess.run([sys.executable, "-m", "pip", "download", *download, *target], check=True)
    with zipfile.ZipFile(next(Path("build").glob("gensim-*.whl"))) as wheel:
        wheel.extractall("build/unpacked", [name for name in wheel.namelist() if "/test_data/" not in name])
    Path("build/unpacked").rename(SOURCES)

setup(
    package_dir={"": SOURCES.as_posix()},
    packages=find_packages(SOURCES),
    include_package_data=False,
    ext_modules=[
        Extension(
            ".".join(source.relative_to(SOURCES).with_suffix("").parts),
            [source.as_posix()],
            include_dirs=[numpy.get_include()],
        )
        for source in sorted(SOURCES.rglob("*"))
        if source.suffix in (".c", ".cpp")
    ],
    options={"build_ext": {"parallel": os.process_cpu_count()}},
)
