"""The Cython build, and the commit that a build carries. Metadata is in pyproject.toml."""

import os
import runpy
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

CHECKED = os.environ.get("EDGE_MOT_BOUNDS_CHECKS") == "1"
# Fused multiply-adds stay off, so that x86-64 and aarch64 round alike and give the same tracks.
# The two -fno flags change no result: they let loops with comparisons and roots vectorise.
FLAGS = ["-O0" if CHECKED else "-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "show_performance_hints": not CHECKED,
    "wraparound": False,
    "cdivision": True,
}
COMMIT = runpy.run_path("edge_mot/core/version.py")["commit"]()


def stamp(tree: str) -> None:
    """Write the commit into a copy of the package."""
    path = Path(tree, "edge_mot/core/commit.txt")
    path.unlink()  # It may be a hard link to the clone's own.
    path.write_text(f"{COMMIT}\n")


class StampedPackage(build_py):
    def run(self) -> None:
        super().run()
        if not self.editable_mode:  # A clone asks git when it runs.
            stamp(self.build_lib)


class StampedSource(sdist):
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        super().make_release_tree(base_dir, files)
        stamp(base_dir)


class CythonBuild(build_ext):
    """The step that runs Cython, so that making an sdist or reading the metadata does not."""

    def run(self) -> None:
        folder = "build/checked" if CHECKED else "build/cython"
        translated = cythonize(self.extensions, build_dir=folder, compiler_directives=DIRECTIVES)
        for extension, in_c in zip(self.extensions, translated, strict=True):
            extension.sources = in_c.sources
        super().run()


setup(
    packages=[*find_packages(include=["edge_mot*"]), "edge_mot.engines", "edge_mot.daemon.page"],
    package_dir={"edge_mot.engines": "engines"},
    package_data={
        "edge_mot": ["py.typed", "*.pyi"],
        "edge_mot.core": ["commit.txt"],
        "edge_mot.daemon.page": ["*"],
        "edge_mot.engines": ["*.toml"],
    },
    ext_modules=[
        Extension(
            f"edge_mot._{source.stem}",
            [str(source)],
            include_dirs=[numpy.get_include()],
            define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
            extra_compile_args=FLAGS,
        )
        for source in sorted(Path("csrc").glob("*.pyx"))
    ],
    cmdclass={"build_py": StampedPackage, "sdist": StampedSource, "build_ext": CythonBuild},
    # An object file left by a build with the other setting must not be reused.
    options={"build_ext": {"force": True, "parallel": os.cpu_count()}},
)
