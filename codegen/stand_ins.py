"""Which stand-ins a build has, and how they differ. stand_in_exports.py writes each one's entry points from this."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Mapping

from codegen import catalogue, forwards
from codegen.conversions import ANY, Conversion, Conversions
from codegen.library import Library
from codegen.plan import Plan

# The stand-ins that a build has whatever the major of its headers, and the version that each then answers with.
RELEASES = {
    ("blas", 12): 120901,
    ("blas", 13): 130100,
    ("blas_lt", 12): 120901,
    ("blas_lt", 13): 130100,
    ("cudart", 12): 12090,
    ("cudart", 13): 13000,
    ("fft", 11): 11401,
    ("fft", 12): 12000,
    ("rand", 10): 10400,
    ("sparse", 12): 12603,
    ("solver", 11): 11705,
    ("solver", 12): 12004,
    ("nccl", 2): 22809,
    ("nvml", 1): 13,
}


@dataclass(frozen=True)
class OwnStatuses:
    """The enumerators of the statuses that a stand-in gives for itself."""

    not_simulated: str
    invalid_value: str = ""  # of a stand-in that only refuses
    out_of_memory: str = ""  # of any other
    internal_error: str = ""


# The libraries whose stand-ins are built even without their headers.
WITHOUT_HEADER = {
    "fft": OwnStatuses("CUFFT_NOT_SUPPORTED", "CUFFT_INVALID_VALUE"),
    "rand": OwnStatuses("CURAND_STATUS_VERSION_MISMATCH", "CURAND_STATUS_OUT_OF_RANGE"),
    "sparse": OwnStatuses("CUSPARSE_STATUS_NOT_SUPPORTED", "CUSPARSE_STATUS_INVALID_VALUE"),
    "solver": OwnStatuses("CUSOLVER_STATUS_NOT_SUPPORTED", "CUSOLVER_STATUS_INVALID_VALUE"),
    "nccl": OwnStatuses("ncclInvalidUsage", "ncclInvalidArgument"),
    "nvml": OwnStatuses("NVML_ERROR_NOT_SUPPORTED", "", "NVML_ERROR_MEMORY", "NVML_ERROR_UNKNOWN"),
}


@dataclass(frozen=True)
class Folder:
    """How to read the definitions in a folder of stubs/, which differ from NVIDIA's declarations."""

    include: str
    definitions: str  # a pattern for their names
    status: str = ""  # the type that they return, if the entry points are to have their signatures, not the header's
    targets: Mapping[str, str] = field(default_factory=dict)  # the definition behind an export of another name
    conversions: Conversions = field(default_factory=dict)  # from an entry point's arguments to its definition's


_SESSION = Conversion("session_of($arguments)")
_WORKSPACE = Conversion("Workspace{$arguments}", (ANY, "size_t"))
_OPERAND_PARTS = (ANY, "cudaDataType", r" (ld|inc)\w+$", r" stride\w+$")
_LEVEL_1 = ("Asum", "Axpy", "Copy", "Dot", "Nrm2", "Rot", "Rotg", "Rotm", "Scal", "Swap")
_LT_DESCRIPTORS = ("MatmulDesc", "MatmulPreference", "MatrixLayout", "MatrixTransformDesc")

_BLAS = Folder(
    "blas/vectors.hpp",
    r"cublas[A-Z]\w*",
    targets={
        **{f"cublas{name}Ex": f"cublasX{name.lower()}" for name in _LEVEL_1},
        **{f"cublasI{name}Ex": f"cublasIX{name}" for name in ("amax", "amin")},
        **{f"cublasGemm{form}Ex": "cublasXgemm" for form in ("Batched", "StridedBatched")},
        "cublasGemmEx": "cublasXgemmEx",
        "cublasDotcEx": "cublasXdot",
    },
    conversions={
        "Handle": Conversion("handle_at($arguments)"),
        "BlasCall": Conversion("BlasCall(own::handle_at($arguments))"),
        "Typed": Conversion("Typed($arguments)", (ANY, "cudaDataType")),
        "Operand": Conversion("Operand($arguments)", _OPERAND_PARTS),
        "Array": Conversion('vector_of("$name", own::Operand($arguments), n)', _OPERAND_PARTS),
    },
)

_BLAS_LT = Folder(
    "blas_lt/descriptors.hpp",
    r"cublasLt\w+",
    targets={
        f"cublasLt{kind}{verb}Attribute": f"cublasLtX{verb}Attribute"
        for kind in _LT_DESCRIPTORS
        for verb in ("Get", "Set")
    },
    conversions={"Session": _SESSION, "Attributes": Conversion("attributes_of($arguments)"), "Workspace": _WORKSPACE},
)

_DNN = Folder(
    "dnn/convolution_plan.hpp",
    r"cudnn[A-Z]\w*",
    targets={
        f"cudnnFindConvolution{direction}Algorithm": f"cudnnFindConvolution{direction}AlgorithmEx"
        for direction in ("Forward", "BackwardData", "BackwardFilter")
    },
    conversions={
        "Call": Conversion("call_on($arguments)"),
        "Session": _SESSION,
        "Array": Conversion('tensor_at("$name", $arguments)', (ANY, r"void ?\*")),
        "ConvolutionSettings": Conversion("settings_of($arguments)"),
        "Workspace": _WORKSPACE,
    },
)

_NVML_REVISED = catalogue.words("""
    Init SystemGetCudaDriverVersion DeviceGetCount DeviceGetHandleByIndex DeviceGetHandleByPciBusId DeviceGetPciInfo
""")
_NVML_TARGETS = {
    **{f"nvml{name}": f"nvml{name}_v2" for name in _NVML_REVISED},
    "nvmlDeviceGetClockInfo": "nvmlDeviceGetMaxClockInfo",
    "nvmlDeviceGetCurrPcieLinkGeneration": "nvmlDeviceGetMaxPcieLinkGeneration",
    "nvmlDeviceGetCurrPcieLinkWidth": "nvmlDeviceGetMaxPcieLinkWidth",
    "nvmlDeviceGetGpuFabricInfoV": "nvmlDeviceGetGpuFabricInfo",
    "nvmlDeviceGetMinorNumber": "nvmlDeviceGetIndex",
}

FOLDERS = {
    "blas": _BLAS,
    "blas_lt": _BLAS_LT,
    "dnn": _DNN,
    "cudart": Folder("cudart/entry.hpp", rf"(?:(?:__)?cuda[A-Z]\w*|{'|'.join(forwards.CONVERTERS)})", "cudaError_t"),
    "driver": Folder(
        "driver/parameters.hpp",
        r"cu[A-Z]\w*",
        conversions={"NewNode": Conversion("NewNode{$arguments}", (ANY, "CUgraph ", "CUgraphNode", "size_t"))},
    ),
    "nvml": Folder("nvml/nvml.hpp", r"nvml[A-Z]\w*", "Status", _NVML_TARGETS),
    "refusing": Folder(
        "entry/exports.hpp",
        r"answer_\w+",
        "int",
        targets={
            **{f"{prefix}GetVersion": "answer_version" for prefix in ("cufft", "curand", "cusolver", "nccl", "pnccl")},
            **{f"{prefix}GetProperty": "answer_property" for prefix in ("cufft", "curand", "cusolver", "cusparse")},
            **{f"{prefix}GetErrorString": "answer_status_name" for prefix in ("cusparse", "nccl", "pnccl")},
            **{f"{prefix}GetLastError": "answer_last_error" for prefix in ("nccl", "pnccl")},
            "cusparseGetErrorName": "answer_status_name",
            "cusparseGetVersion": "answer_version_of_handle",
        },
    ),
}


@dataclass(frozen=True)
class StandIn:
    library: Library
    major: int
    is_linked: bool  # of two majors, the one that goes with the build's headers, and that a linker finds
    release: int  # its answer to a query of its version

    @property
    def name(self) -> str:
        has_one_major = len({build.soname for build in self.library.builds}) == 1
        return self.library.name if has_one_major else f"{self.library.name}_{self.major}"

    @property
    def folder(self) -> str:
        return "refusing" if self.library.simulation == "refused" else self.library.name

    def facts(self) -> dict[str, str]:
        """For Meson and CMake."""
        return {
            "folder": self.folder,
            "stem": self.library.stem,
            "major": str(self.major),
            "dll": self.library.dll.replace("#", str(self.major))[: -len(".dll")],
            "link": str(int(self.is_linked)),
        }


def release_of(library: Library, major: int, plan: Plan) -> int:
    """That of the build's header, if it is of this major. One in a system folder may be another toolkit's."""
    version = plan.versions.get(library.name, 0)
    return version if str(version).startswith(str(major)) else RELEASES.get((library.name, major), version)


def of_build(plan: Plan) -> dict[str, StandIn]:
    """By name, the driver first."""
    if "driver" not in plan.versions:
        return {}
    found = []
    for library in catalogue.LIBRARIES:
        has_header = library.name in plan.versions
        if library.simulation == "real" or not (has_header or library.name in WITHOUT_HEADER):
            continue
        linked = plan.sonames[library.name]
        for major in sorted({linked, *(major for name, major in RELEASES if name == library.name)}):
            found.append(StandIn(library, major, major == linked, release_of(library, major, plan)))
    return {stand_in.name: stand_in for stand_in in found}
