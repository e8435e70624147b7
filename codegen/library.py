"""The form of a record of the catalogue, and what each of its fields means."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, Mapping


@dataclass(frozen=True)
class Build:
    """The library as it comes with one major of CUDA."""

    cuda: int  # 0 where it belongs to none
    soname: int
    since: tuple[int, int] = (0, 0)  # its own first version, where two builds share a soname


@dataclass(frozen=True)
class Statuses:
    """Enumerators of the library's status type. Those of a list that the header lacks are left out."""

    type: str
    absent: str  # what every function returns without its library
    missing: str  # what a function returns that the loaded library lacks
    internal: str
    out_of_memory: tuple[str, ...]
    unsupported_device: tuple[str, ...] = ()


# How a function that describes a status is called. These work with no library at all.
ErrorText = Literal["returned", "by_pointer", "last_returned", "last_by_buffer"]
# How a version function is called: (which part, &part), (&major, &minor), (&number) with two digits to a part, or
# (&number) as CUDA_VERSION spells it.
VersionForm = Literal["property", "pair", "number", "cuda_number"]


@dataclass(frozen=True)
class Api:
    """What the generators read."""

    headers: tuple[str, ...]
    prefix: str  # starts the name of each of its functions
    version: str  # a constant expression that tells one release's headers from another's
    statuses: Statuses
    error_texts: Mapping[str, ErrorText] = field(default_factory=dict)
    # Read where they are found. A table does not include them, so it spells their types as `plain_types` says.
    optional_headers: tuple[str, ...] = ()
    plain_types: Mapping[str, str] = field(default_factory=dict)
    further_exports: tuple[str, ...] = ()  # its stand-in has these too, where no header that was read declares them
    variant_macro: str = ""  # selects a second set of exports, which get slots too
    older_macro: str = ""  # declares the exports that programs built with older headers link
    # The drop-in is compiled with these macros empty, since the header would export or import its names.
    export_macros: tuple[str, ...] = ()
    parts: Mapping[str, str] = field(default_factory=dict)  # the file behind a header's functions, by the header's stem
    remark: str = ""  # for the top of cushim/api/<name>.hpp


@dataclass(frozen=True)
class Library:
    name: str  # its enumerator
    title: str
    option: str  # of the build
    api: Api
    stem: str  # libSTEM.so.MAJOR
    builds: tuple[Build, ...]  # best first
    required: tuple[str, ...]  # the functions without which a file is not this library
    version_call: tuple[str, VersionForm] | None = None
    major_macro: str = ""  # where it is set, only the soname that the headers give is loaded
    windows_name: str = ""  # "#" stands for the major; STEM64_#.dll by default
    words: tuple[str, ...] = ()  # what people call it, beside its name, title and stem
    wheel: str = ""  # its folder under site-packages/nvidia, beside cu13
    home_variables: tuple[str, ...] = ()  # name its prefix, where it is installed apart from the toolkit
    needs: tuple[str, ...] = ()  # the libraries that it may link
    opens_late: tuple[str, ...] = ()  # the libraries that it opens by bare name
    late_files: tuple[str, ...] = ()  # its own files that it opens by bare name on Linux; "#" stands for its release
    needs_driver: bool = True
    comes_with_driver: bool = False  # so it is looked for in the driver's places
    # On the simulated GPU: a stand-in does its work, a stand-in refuses each call by name, or the real one is used.
    simulation: Literal["simulated", "refused", "real"] = "refused"

    @property
    def variable(self) -> str:
        return f"CUSHIM_{self.name.upper()}_PATH"

    @property
    def dll(self) -> str:
        return self.windows_name or f"{self.stem}64_#.dll"
