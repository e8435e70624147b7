"""One record for each of NVIDIA's libraries. Both builds, the generators and, through them, the loader read it.

The order is that of cushim::Library, and never changes. Run as a program, it prints the libraries' build options.
"""

from __future__ import annotations

from codegen.library import Api, Build, Library, Statuses


def words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


BLAS_STATUSES = Statuses(
    "cublasStatus_t",
    absent="CUBLAS_STATUS_NOT_INITIALIZED",
    missing="CUBLAS_STATUS_NOT_SUPPORTED",
    internal="CUBLAS_STATUS_INTERNAL_ERROR",
    out_of_memory=("CUBLAS_STATUS_ALLOC_FAILED",),
    unsupported_device=("CUBLAS_STATUS_ARCH_MISMATCH",),
)
AS_CUDA = (Build(13, 13), Build(12, 12))

GRAPHICS_TYPES = {
    "GLuint": "unsigned",
    "GLenum": "unsigned",
    "HGPUNV": "void*",
    "IDXGIAdapter": "void",
    "ID3D11Device": "void",
    "ID3D11Resource": "void",
}

# cudaEGL.h and cudaVDPAU.h need headers that few hosts have. Some packages of CUDA leave out the other two.
DRIVER_INTEROP = words("""
    cuEGLStreamConsumerAcquireFrame cuEGLStreamConsumerConnect cuEGLStreamConsumerConnectWithFlags
    cuEGLStreamConsumerDisconnect cuEGLStreamConsumerReleaseFrame cuEGLStreamProducerConnect
    cuEGLStreamProducerDisconnect cuEGLStreamProducerPresentFrame cuEGLStreamProducerReturnFrame
    cuEventCreateFromEGLSync cuGraphicsEGLRegisterImage cuGraphicsResourceGetMappedEglFrame
    cuGraphicsVDPAURegisterOutputSurface cuGraphicsVDPAURegisterVideoSurface cuVDPAUCtxCreate cuVDPAUCtxCreate_v2
    cuVDPAUGetDevice cuGLCtxCreate cuGLCtxCreate_v2 cuGLGetDevices cuGLGetDevices_v2 cuGLInit cuGLMapBufferObject
    cuGLMapBufferObject_v2 cuGLMapBufferObject_v2_ptds cuGLMapBufferObjectAsync cuGLMapBufferObjectAsync_v2
    cuGLMapBufferObjectAsync_v2_ptsz cuGLRegisterBufferObject cuGLSetBufferObjectMapFlags cuGLUnmapBufferObject
    cuGLUnmapBufferObjectAsync cuGLUnregisterBufferObject cuGraphicsGLRegisterBuffer cuGraphicsGLRegisterImage
    cuProfilerInitialize cuProfilerStart cuProfilerStop
""")

LIBRARIES = (
    Library(
        "driver",
        "the NVIDIA driver",
        option="cuda",
        api=Api(
            ("cuda.h",),
            prefix="cu",
            version="CUDA_VERSION",
            statuses=Statuses(
                "CUresult",
                absent="CUDA_ERROR_NO_DEVICE",
                missing="CUDA_ERROR_NOT_SUPPORTED",
                internal="CUDA_ERROR_UNKNOWN",
                out_of_memory=("CUDA_ERROR_OUT_OF_MEMORY",),
            ),
            error_texts={"cuGetErrorName": "by_pointer", "cuGetErrorString": "by_pointer"},
            optional_headers=("cudaProfiler.h", "cudaGL.h", "cudaD3D11.h"),
            plain_types={
                **GRAPHICS_TYPES,
                "CUoutput_mode": "unsigned",
                "CUGLDeviceList": "unsigned",
                "CUd3d11DeviceList": "unsigned",
            },
            further_exports=DRIVER_INTEROP,
            variant_macro="CUDA_API_PER_THREAD_DEFAULT_STREAM",
            older_macro="__CUDA_API_VERSION_INTERNAL",
            remark="It only loads the driver: call cuInit, or ask is_available(), before the rest.",
        ),
        stem="cuda",
        builds=(Build(0, 1),),
        required=("cuInit", "cuDriverGetVersion", "cuDeviceGetCount"),
        windows_name="nvcuda.dll",
        words=("nvcuda", "gpu"),
        late_files=(
            "libnvidia-gpucomp.so.#",
            "libnvidia-ptxjitcompiler.so.1",
            "libnvidia-nvvm.so.4",
            "libnvidia-nvvm70.so.4",
            "libnvidia-tileiras.so.#",
            "libnvidia-tileiras.so",
        ),
        needs_driver=False,
        comes_with_driver=True,
        simulation="simulated",
    ),
    Library(
        "blas",
        "cuBLAS",
        option="cublas",
        api=Api(
            ("cublas_v2.h", "cublasXt.h"),
            prefix="cublas",
            version="CUBLAS_VERSION",
            statuses=BLAS_STATUSES,
            error_texts={"cublasGetStatusName": "returned", "cublasGetStatusString": "returned"},
        ),
        stem="cublas",
        builds=AS_CUDA,
        required=("cublasCreate_v2", "cublasDestroy_v2"),
        version_call=("cublasGetProperty", "property"),
        wheel="cublas",
        needs=("blas_lt",),
        opens_late=("nvrtc",),  # through its cuBLASLt
        simulation="simulated",
    ),
    Library(
        "blas_lt",
        "cuBLASLt",
        option="cublas",
        api=Api(
            ("cublasLt.h",),
            prefix="cublasLt",
            version="CUBLAS_VERSION",
            statuses=BLAS_STATUSES,
            error_texts={"cublasLtGetStatusName": "returned", "cublasLtGetStatusString": "returned"},
        ),
        stem="cublasLt",
        builds=AS_CUDA,
        required=("cublasLtCreate", "cublasLtDestroy"),
        version_call=("cublasLtGetProperty", "property"),
        wheel="cublas",
        opens_late=("nvrtc",),
        simulation="simulated",
    ),
    Library(
        "dnn",
        "cuDNN",
        option="cudnn",
        api=Api(
            ("cudnn.h",),
            prefix="cudnn",
            version="CUDNN_VERSION",
            statuses=Statuses(
                "cudnnStatus_t",
                absent="CUDNN_STATUS_NOT_INITIALIZED",
                missing="CUDNN_STATUS_NOT_SUPPORTED",
                internal="CUDNN_STATUS_INTERNAL_ERROR",
                out_of_memory=("CUDNN_STATUS_ALLOC_FAILED", "CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"),
                unsupported_device=("CUDNN_STATUS_ARCH_MISMATCH",),
            ),
            error_texts={"cudnnGetErrorString": "returned", "cudnnGetLastErrorString": "last_by_buffer"},
            parts={
                "cudnn_ops": "ops",
                "cudnn_cnn": "cnn",
                "cudnn_adv": "adv",
                "cudnn_adv_infer": "adv_infer",
                "cudnn_adv_train": "adv_train",
                "cudnn_subquadratic_ops": "ext",
                "cudnn_gnn_ops": "ext",
            },
        ),
        stem="cudnn",
        builds=(Build(0, 9),),
        required=("cudnnCreate", "cudnnDestroy", "cudnnGetVersion"),
        major_macro="CUDNN_MAJOR",  # 8 and 9 number their errors differently
        wheel="cudnn",
        home_variables=("CUDNN_PATH", "CUDNN_HOME", "CUDNN_ROOT"),
        opens_late=("blas_lt", "nvrtc"),
        simulation="simulated",
    ),
    Library(
        "nvrtc",
        "NVRTC",
        option="nvrtc",
        api=Api(
            ("nvrtc.h",),
            prefix="nvrtc",
            version="CUDA_VERSION",
            statuses=Statuses(
                "nvrtcResult",
                absent="NVRTC_ERROR_INTERNAL_ERROR",
                missing="NVRTC_ERROR_INTERNAL_ERROR",
                internal="NVRTC_ERROR_INTERNAL_ERROR",
                out_of_memory=("NVRTC_ERROR_OUT_OF_MEMORY",),
            ),
            error_texts={"nvrtcGetErrorString": "returned"},
        ),
        stem="nvrtc",
        builds=AS_CUDA,
        required=("nvrtcVersion", "nvrtcCreateProgram", "nvrtcCompileProgram"),
        version_call=("nvrtcVersion", "pair"),
        windows_name="nvrtc64_#0_0.dll",
        wheel="cuda_nvrtc",
        needs_driver=False,
        simulation="real",
    ),
    Library(
        "fft",
        "cuFFT",
        option="cufft",
        api=Api(
            ("cufft.h", "cufftXt.h"),
            prefix="cufft",
            version="CUFFT_VERSION",
            statuses=Statuses(
                "cufftResult",
                absent="CUFFT_SETUP_FAILED",
                missing="CUFFT_NOT_SUPPORTED",
                internal="CUFFT_INTERNAL_ERROR",
                out_of_memory=("CUFFT_ALLOC_FAILED",),
            ),
            export_macros=("CUFFTAPI",),
        ),
        stem="cufft",
        builds=(Build(13, 12), Build(12, 11)),
        required=("cufftPlan1d",),
        version_call=("cufftGetProperty", "property"),
        wheel="cufft",
        opens_late=("jit_link", "nvrtc"),
    ),
    Library(
        "rand",
        "cuRAND",
        option="curand",
        api=Api(
            ("curand.h",),
            prefix="curand",
            version="CURAND_VERSION",
            statuses=Statuses(
                "curandStatus_t",
                absent="CURAND_STATUS_INITIALIZATION_FAILED",
                missing="CURAND_STATUS_VERSION_MISMATCH",
                internal="CURAND_STATUS_INTERNAL_ERROR",
                out_of_memory=("CURAND_STATUS_ALLOCATION_FAILED",),
                unsupported_device=("CURAND_STATUS_ARCH_MISMATCH",),
            ),
        ),
        stem="curand",
        builds=(Build(13, 10, since=(10, 4)), Build(12, 10)),
        required=("curandCreateGenerator",),
        version_call=("curandGetProperty", "property"),
        wheel="curand",
    ),
    Library(
        "sparse",
        "cuSPARSE",
        option="cusparse",
        api=Api(
            ("cusparse.h",),
            prefix="cusparse",
            version="CUSPARSE_VERSION",
            statuses=Statuses(
                "cusparseStatus_t",
                absent="CUSPARSE_STATUS_NOT_INITIALIZED",
                missing="CUSPARSE_STATUS_NOT_SUPPORTED",
                internal="CUSPARSE_STATUS_INTERNAL_ERROR",
                out_of_memory=("CUSPARSE_STATUS_ALLOC_FAILED",),
                unsupported_device=("CUSPARSE_STATUS_ARCH_MISMATCH",),
            ),
            error_texts={"cusparseGetErrorName": "returned", "cusparseGetErrorString": "returned"},
        ),
        stem="cusparse",
        builds=(Build(13, 12, since=(12, 6)), Build(12, 12)),
        required=("cusparseCreate",),
        version_call=("cusparseGetProperty", "property"),
        wheel="cusparse",
        needs=("jit_link",),
        opens_late=("jit_link",),
    ),
    Library(
        "solver",
        "cuSOLVER",
        option="cusolver",
        api=Api(
            ("cusolverDn.h", "cusolverSp.h"),
            prefix="cusolver",
            version="CUSOLVER_VERSION",
            statuses=Statuses(
                "cusolverStatus_t",
                absent="CUSOLVER_STATUS_NOT_INITIALIZED",
                missing="CUSOLVER_STATUS_NOT_SUPPORTED",
                internal="CUSOLVER_STATUS_INTERNAL_ERROR",
                out_of_memory=("CUSOLVER_STATUS_ALLOC_FAILED",),
                unsupported_device=("CUSOLVER_STATUS_ARCH_MISMATCH",),
            ),
        ),
        stem="cusolver",
        builds=(Build(13, 12), Build(12, 11)),
        required=("cusolverDnCreate",),
        version_call=("cusolverGetProperty", "property"),
        wheel="cusolver",
        needs=("jit_link", "sparse", "blas", "blas_lt"),
        opens_late=("jit_link",),
    ),
    Library(
        "nccl",
        "NCCL",
        option="nccl",
        api=Api(
            ("nccl.h",),
            prefix="nccl",
            version="NCCL_VERSION_CODE",
            statuses=Statuses(
                "ncclResult_t",
                absent="ncclSystemError",
                missing="ncclInvalidUsage",
                internal="ncclInternalError",
                out_of_memory=(),
            ),
            error_texts={
                "ncclGetErrorString": "returned",
                "pncclGetErrorString": "returned",
                "ncclGetLastError": "last_returned",
                "pncclGetLastError": "last_returned",
            },
        ),
        stem="nccl",
        builds=(Build(0, 2),),
        required=("ncclGetVersion",),
        version_call=("ncclGetVersion", "number"),
        windows_name="nccl.dll",
        wheel="nccl",
        home_variables=("NCCL_HOME", "NCCL_ROOT"),
        opens_late=("nvml",),
    ),
    Library(
        "nvml",
        "NVML",
        option="nvml",
        api=Api(
            ("nvml.h",),
            prefix="nvml",
            version="NVML_API_VERSION",
            statuses=Statuses(
                "nvmlReturn_t",
                absent="NVML_ERROR_DRIVER_NOT_LOADED",
                missing="NVML_ERROR_FUNCTION_NOT_FOUND",
                internal="NVML_ERROR_UNKNOWN",
                out_of_memory=("NVML_ERROR_MEMORY",),
            ),
            error_texts={"nvmlErrorString": "returned"},
            older_macro="NVML_NO_UNVERSIONED_FUNC_DEFS",
            export_macros=("NVML_STATIC_IMPORT",),
        ),
        stem="nvidia-ml",
        builds=(Build(0, 1),),
        required=("nvmlInit_v2",),
        windows_name="nvml.dll",
        needs_driver=False,
        comes_with_driver=True,
        simulation="simulated",
    ),
    Library(
        "jit_link",
        "nvJitLink",
        option="nvjitlink",
        api=Api(
            ("nvJitLink.h",),
            prefix="nvJitLink",
            version="CUDA_VERSION",
            statuses=Statuses(
                "nvJitLinkResult",
                absent="NVJITLINK_ERROR_INTERNAL",
                missing="NVJITLINK_ERROR_INTERNAL",
                internal="NVJITLINK_ERROR_INTERNAL",
                out_of_memory=(),
            ),
            error_texts={"nvJitLinkGetErrorString": "returned"},
        ),
        stem="nvJitLink",
        builds=AS_CUDA,
        required=(),  # their names differ by release, so quirks/compilers.cpp looks
        version_call=("nvJitLinkVersion", "pair"),
        windows_name="nvJitLink_#0_0.dll",
        wheel="nvjitlink",
        needs_driver=False,
        simulation="real",
    ),
    Library(
        "cudart",
        "cudart",
        option="cudart",
        api=Api(
            ("cuda_runtime_api.h",),
            prefix="cuda",
            version="CUDART_VERSION",
            statuses=Statuses(
                "cudaError_t",
                absent="cudaErrorNoDevice",
                missing="cudaErrorNotSupported",
                internal="cudaErrorUnknown",
                out_of_memory=("cudaErrorMemoryAllocation",),
            ),
            error_texts={"cudaGetErrorName": "returned", "cudaGetErrorString": "returned"},
            optional_headers=("cuda_profiler_api.h", "cuda_gl_interop.h", "cuda_d3d11_interop.h"),
            plain_types={**GRAPHICS_TYPES, "cudaGLDeviceList": "unsigned", "cudaD3D11DeviceList": "unsigned"},
            variant_macro="CUDA_API_PER_THREAD_DEFAULT_STREAM",
        ),
        stem="cudart",
        builds=AS_CUDA,
        required=("cudaGetDeviceCount", "cudaRuntimeGetVersion"),
        version_call=("cudaRuntimeGetVersion", "cuda_number"),
        words=("runtime",),
        wheel="cuda_runtime",
        simulation="simulated",
    ),
)

BY_NAME = {library.name: library for library in LIBRARIES}

if __name__ == "__main__":
    print(*dict.fromkeys(library.option for library in LIBRARIES), sep="|")
