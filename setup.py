"""The Cython build. Metadata is in pyproject.toml."""

import os
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

CHECKED = os.environ.get("EDGE_MOT_BOUNDS_CHECKS") == "1"

modules = [
    Extension(
        f"edge_mot._{name}",
        [f"csrc/{name}.pyx"],
        include_dirs=[numpy.get_include()],
        define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
        depends=sorted(str(path) for path in Path("csrc").rglob("*.pxi")),
        # Fused multiply-adds stay off, so that x86-64 and aarch64 round alike and give the same tracks.
        # The two -fno flags change no result: they let loops with comparisons and roots vectorise.
        extra_compile_args=["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"],
    )
    for name in ("core", "vision", "analytics")
]

setup(
    packages=[*find_packages(include=["edge_mot*"]), "edge_mot.engines", "edge_mot.daemon.page"],
    package_dir={"edge_mot.engines": "engines"},
    package_data={
        "edge_mot": ["py.typed", "*.pyi"],
        "edge_mot.daemon.page": ["*"],
        "edge_mot.engines": ["*.toml"],
    },
    ext_modules=cythonize(
        modules,
        build_dir="build/checked" if CHECKED else "build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    # An object file left by a build with the other setting must not be reused.
    options={"build_ext": {"force": True}},
)
