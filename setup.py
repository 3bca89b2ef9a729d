"""The dependencies. pyproject.toml cannot declare a directory of this checkout as one, so they are listed here."""

from pathlib import Path

from setuptools import setup

GENSIM_DIRECTORY = Path(__file__).resolve().parent / "packaging" / "gensim"

setup(
    install_requires=[
        "ahocorasick-rs>=1.0",
        "chardet>=7.9",
        "filelock>=4.7",
        # A source archive lacks this directory, so a wheel that is built from one contains no local path.
        f"gensim @ {GENSIM_DIRECTORY.as_uri()}" if GENSIM_DIRECTORY.exists() else "gensim>=4.4",
        "jieba>=0.42.1",
        "jinja2>=3.1.6",
        # 3.16.0 drops masks after recurrent layers.
        "keras>=3.15.1,!=3.16.0",
        "matplotlib>=3.11",
        "networkx>=3.7",
        # TensorFlow 2.22 cannot be imported with 2.6.
        "numpy>=2.5,<2.6",
        "opencc>=1.4",
        "orjson>=3.13",
        "pandas>=3.1",
        "pooch>=1.9",
        "prometheus-client>=0.27",
        "pydantic>=2.14",
        "pymongo>=4.21",
        "pystopwords>=0.0.2",
        "python-calamine>=0.12",
        "python-dateutil>=4.0",
        "pyyaml>=6.0",
        "redis>=8.2",
        "rich>=15.0",
        # 1.12 is to drop the liblinear solver, which fits the sentiment n-grams.
        "scikit-learn>=1.10,<1.12",
        "scipy>=1.18",
        "scrapy>=2.20",
        "starlette>=1.11",
        "tensorboard>=2.22",
        "tensorflow>=2.22,<2.23",
        "trafilatura>=2.4",
        "uvicorn>=0.59",
        "uvloop>=0.24; sys_platform != 'win32'",
        "w3lib>=2.6",
        "xlsxwriter>=3.3",
        # The only fast uvicorn HTTP parser that limits the size of request headers.
        "zttp>=0.0.37",
    ]
)
