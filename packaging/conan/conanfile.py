"""The Conan 2 recipe. It packages the checkout that it is in: conan create packaging/conan"""

import runpy
from pathlib import Path
from typing import Any

from conan import ConanFile  # type: ignore[import]
from conan.tools.cmake import CMake, cmake_layout  # type: ignore[import]
from conan.tools.files import copy, rmdir  # type: ignore[import]

SOURCES = ("CMakeLists.txt", "LICENSE", "sources.txt", "include/*", "lib/*", "platform/*", "packaging/*.cmake.in")


class Lock2(ConanFile):  # type: ignore[misc]
    name = "lock2"
    description = "Fast, fair locks behind a C ABI"
    license = "BSD-3-Clause"
    package_type = "library"
    settings: Any = "os", "arch", "compiler", "build_type"  # Conan replaces the names by an object.
    options = {"shared": [True, False]}
    default_options = {"shared": False}
    generators = "CMakeToolchain"

    def set_version(self) -> None:
        self.version = runpy.run_path(f"{self.recipe_folder}/../version.py")["VERSION"]

    def export_sources(self) -> None:
        for pattern in SOURCES:
            copy(self, pattern, Path(self.recipe_folder).parent.parent, self.export_sources_folder, excludes="build")

    def configure(self) -> None:
        # The library is always compiled as C++20, and does not link the C++ runtime.
        self.settings.rm_safe("compiler.cppstd")
        self.settings.rm_safe("compiler.libcxx")

    def layout(self) -> None:
        cmake_layout(self)

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self) -> None:
        CMake(self).install()
        rmdir(self, f"{self.package_folder}/lib/cmake")
        copy(self, "LICENSE", self.source_folder, f"{self.package_folder}/licenses")

    def package_info(self) -> None:
        self.cpp_info.libs = ["lock2"]
        self.cpp_info.system_libs = {"Windows": ["synchronization"], "Android": []}.get(str(self.settings.os), ["pthread"])
