"""The Conan 2 recipe. It builds with the system's CMake and Python, and so needs no other package."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from conan import ConanFile
from conan.tools.build import stdcpp_library
from conan.tools.cmake import CMake, CMakeToolchain, cmake_layout
from conan.tools.files import copy

required_conan_version = ">=2.4"


class Cushim(ConanFile):  # type: ignore[misc]
    name = "cushim"
    description = "Lets one binary use CUDA where it exists, and simulates a GPU for CPU-only CI"
    license = "MIT"
    topics = ("cuda", "gpu", "dynamic-loading", "testing")
    package_type = "library"
    settings: Any = ("os", "arch", "compiler", "build_type")
    options: Any = {"shared": [True, False], "simulator": [True, False]}
    default_options = {"shared": False, "simulator": False}
    options_description = {
        "simulator": "Also build the simulated GPU and cushim::testing. Fetches NVIDIA's headers if none are installed",
    }
    exports_sources = (
        *("CMakeLists.txt", "LICENSE", "meson.build"),
        *("codegen/*", "include/*", "packaging/*", "python/*", "simulator/*", "src/*", "stubs/*", "!*.pyc"),
    )
    test_package_folder = "tests/consumers/test_package"

    def set_version(self) -> None:
        project = Path(self.recipe_folder, "meson.build").read_text(encoding="utf-8")
        self.version = re.findall(r"^  version: '(.*)'", project, re.MULTILINE)[0]

    def configure(self) -> None:
        # cushim is always compiled as C++20, and a consumer of its C API may use any standard.
        self.settings.rm_safe("compiler.cppstd")

    def layout(self) -> None:
        cmake_layout(self, build_folder="build/conan")

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        toolchain.user_presets_path = False
        toolchain.cache_variables["CMAKE_UNITY_BUILD"] = True
        toolchain.cache_variables["CUSHIM_SIMULATOR"] = bool(self.options.simulator)
        toolchain.cache_variables["CUSHIM_FETCH_HEADERS"] = bool(self.options.simulator)
        toolchain.generate()

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self) -> None:
        CMake(self).install()
        copy(self, "LICENSE", self.source_folder, Path(self.package_folder, "licenses"))

    def package_info(self) -> None:
        # CMake gets cushim's own package, which also finds NVIDIA's headers and checks a project's links.
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.runenv_info.prepend_path("PATH", str(Path(self.package_folder, "bin")))

        # The components are for the other generators.
        library = self.component("cushim")
        library.builddirs = ["lib/cmake/cushim"]
        if self.options.shared:
            library.defines = ["CUSHIM_SHARED"]
        if runtime := stdcpp_library(self):
            library.system_libs = [runtime]
        if self.settings.os == "Linux":
            library.system_libs += ["m", "pthread", "dl"]

        if self.has_library("cushim-dropin"):
            self.component("cushim-dropin", "cushim")
        if self.has_library("cushim-dropin-cudart"):
            cudart = self.component("cushim-dropin-cudart", "cushim-dropin")
            if self.settings.compiler != "msvc":
                # These headers tell the drop-in which major of cudart the program needs.
                folder = Path(self.package_folder, "include/cushim/dropin_cudart").as_posix()
                cudart.includedirs = [folder]
                cudart.cflags = cudart.cxxflags = ["-include", f"{folder}/cushim_cudart_version.h"]
        if self.options.simulator:
            self.component("cushim-testing", "cushim")
            stubs = Path(self.package_folder, "lib/cushim/stubs" + self.postfix())
            self.runenv_info.define_path("CUSHIM_STUB_DIR", str(stubs))

    def postfix(self) -> str:
        return "d" if self.settings.os == "Windows" and self.settings.build_type == "Debug" else ""

    def has_library(self, name: str) -> bool:
        """The drop-in is built where NVIDIA's headers are."""
        return Path(self.package_folder, "lib/pkgconfig", name + ".pc").exists()

    def component(self, name: str, *requires: str) -> Any:
        component = self.cpp_info.components[name]
        component.set_property("pkg_config_name", name)
        component.libs = [name + self.postfix()]
        component.requires = list(requires)
        return component
