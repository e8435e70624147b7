"""The functions of the stand-ins that only call another. Their definitions are generated from this."""

from __future__ import annotations

from dataclasses import dataclass, replace

from codegen.catalogue import words
from codegen.conversions import ANY, ZERO, Conversion, Conversions, key_of
from codegen.declarations import Function


@dataclass(frozen=True)
class Forward:
    target: str  # a function of the stand-in, or for cudart one of the driver
    without: str = ""  # the target's parameters that it lacks, by name or by type. They get zero, or null.
    # Converters, which the stand-in defines. The parameters of each replace the target's one of the type it returns.
    through: str = ""

    def conversions(self, own: dict[str, Function]) -> Conversions:
        found = dict.fromkeys(words(self.without), ZERO)
        for converter in (own[name] for name in words(self.through)):
            found[converter.returns] = Conversion(f"{converter.name}($arguments)", (ANY,) * len(converter.arguments))
        return found

    def signature(self, name: str, target: Function, own: dict[str, Function]) -> Function:
        conversions = self.conversions(own)
        converters = {own[each].returns: own[each] for each in words(self.through)}
        parameters: dict[str, str] = {}  # its declarations, by name
        for parameter, argument in zip(target.parameters, target.arguments):
            key = key_of(parameter, conversions)
            if not key:
                parameters[argument] = parameter
            elif key in converters:
                parameters.update(zip(converters[key].arguments, converters[key].parameters))
        return replace(target, name=name, parameters=tuple(parameters.values()), arguments=tuple(parameters))


# The first revisions of these differ from the second only in name. Programs that look them up by hand get them.
_RENAMED = words("""
    cuCtxDestroy cuCtxPopCurrent cuCtxPushCurrent cuDeviceGetUuid cuDevicePrimaryCtxRelease cuDevicePrimaryCtxReset
    cuDevicePrimaryCtxSetFlags cuEventDestroy cuEventElapsedTime cuGraphInstantiate cuMemHostRegister cuStreamDestroy
""")
_BEFORE_EDGE_DATA = words("""
    cuGraphAddDependencies cuGraphAddNode cuGraphGetEdges cuGraphNodeGetDependencies cuGraphNodeGetDependentNodes
    cuGraphRemoveDependencies cuStreamUpdateCaptureDependencies
""")
_COPIES = words("cuMemcpyHtoD cuMemcpyDtoH cuMemcpy2D cuMemcpy3D")
_MEMSETS = words("cuMemsetD8 cuMemsetD16 cuMemsetD32 cuMemsetD2D8 cuMemsetD2D16 cuMemsetD2D32")
_OCCUPANCY = words("cuOccupancyMaxActiveBlocksPerMultiprocessor cuOccupancyMaxPotentialBlockSize")

DRIVER = {
    **{name: Forward(f"{name}_v2") for name in _RENAMED},
    **{name: Forward(f"{name}_v2", without="EdgeData") for name in _BEFORE_EDGE_DATA},
    **{f"{name}_v2": Forward(f"{name}Async_v2", without="stream") for name in _COPIES},
    **{f"{name}_v2": Forward(f"{name}Async", without="stream") for name in _MEMSETS},
    **{name: Forward(f"{name}WithFlags", without="flags") for name in (*_OCCUPANCY, "cuEventRecord")},
    "cuCtxCreate_v2": Forward("cuCtxCreate_v3", without="CUexecAffinityParam count"),
    "cuCtxGetDevice": Forward("cuCtxGetDevice_v2", without="CUcontext"),
    "cuMemAllocHost_v2": Forward("cuMemHostAlloc", without="flags"),
    "cuMemDiscardAndPrefetchBatchAsync": Forward("cuMemPrefetchBatchAsync"),  # discarded memory keeps what it held
    "cuMemcpy2DUnaligned_v2": Forward("cuMemcpy2DAsync_v2", without="stream"),
    "cuMemcpy3DBatchAsync_v2": Forward("cuMemcpy3DBatchAsync", without="failed"),
    "cuMemcpyBatchAsync_v2": Forward("cuMemcpyBatchAsync", without="failed"),
    "cuModuleLoadData": Forward("cuModuleLoadDataEx", without="count options values"),
    "cuModuleLoadFatBinary": Forward("cuModuleLoadDataEx", without="count options values"),
    "cuProfilerStop": Forward("cuProfilerStart"),
    "cuStreamBeginCapture": Forward("cuStreamBeginCapture_v2", without="mode"),  # zero is the global mode
    "cuStreamCreate": Forward("cuStreamCreateWithPriority", without="priority"),
    "cuStreamGetCaptureInfo": Forward("cuStreamGetCaptureInfo_v3", without="graph nodes edges count"),
    "cuStreamGetCaptureInfo_v2": Forward("cuStreamGetCaptureInfo_v3", without="edges"),
}

_BLOCKING = words("""
    cudaMemcpy cudaMemcpy2D cudaMemcpy3D cudaMemcpy3DPeer cudaMemcpyFromSymbol cudaMemcpyPeer cudaMemcpyToSymbol
    cudaMemset cudaMemset2D cudaMemset3D
""")
# The rest are cudaX where the driver has cuX.
_OF_KERNEL = words("""
    FuncGetName FuncGetParamCount FuncGetParamInfo FuncSetAttribute FuncSetCacheConfig
    OccupancyAvailableDynamicSMemPerBlock OccupancyMaxActiveBlocksPerMultiprocessor
    OccupancyMaxActiveBlocksPerMultiprocessorWithFlags
""")
_OF_LAUNCH = words("OccupancyMaxActiveClusters OccupancyMaxPotentialClusterSize")
_IN_CONTEXT = words("GraphAddMemsetNode GraphExecMemsetNodeSetParams GraphConditionalHandleCreate")
_ANY_NODE = words("GraphNodeSetParams GraphExecNodeSetParams")
_KERNEL_NODE = words("GraphAddKernelNode GraphKernelNodeSetParams GraphExecKernelNodeSetParams")
_COPY_NODE = words("GraphAddMemcpyNode GraphMemcpyNodeSetParams GraphExecMemcpyNodeSetParams")
# cudart has each of those last in four forms. These are the ends of their names, with their converters.
_FORMS = {"": "driver_copy", "1D": "driver_copy_1d", "ToSymbol": "driver_copy_to", "FromSymbol": "driver_copy_from"}

CUDART = {
    **{name: Forward(f"{name}Async", without="stream") for name in _BLOCKING},
    **{f"cuda{name}": Forward(f"cu{name}", through="function_of") for name in _OF_KERNEL},
    **{f"cuda{name}": Forward(f"cu{name}", through="function_of driver_config") for name in _OF_LAUNCH},
    **{f"cuda{name}": Forward(f"cu{name}", through="bind_context") for name in _IN_CONTEXT},
    **{f"cuda{name}": Forward(f"cu{name}", through="driver_node") for name in _ANY_NODE},
    **{f"cuda{name}": Forward(f"cu{name}_v2", through="driver_kernel_node") for name in _KERNEL_NODE},
    **{
        f"cuda{name}{form}": Forward(f"cu{name}", through=f"{converter} bind_context")
        for name in _COPY_NODE
        for form, converter in _FORMS.items()
    },
    "cudaEventCreate": Forward("cuEventCreate", without="Flags"),
    "cudaMallocHost": Forward("cudaHostAlloc", without="flags"),
    "cudaStreamCreate": Forward("cuStreamCreate", without="Flags"),
}

_FUSED = "operations activation_descriptor Workspace"  # an `operations` of zero fuses nothing

DNN = {
    "cudnnBatchNormalizationForwardTraining": Forward(
        "cudnnBatchNormalizationForwardTrainingEx", without=f"{_FUSED} z_descriptor z_at"
    ),
    "cudnnBatchNormalizationBackward": Forward(
        "cudnnBatchNormalizationBackwardEx", without=f"{_FUSED} y_descriptor y_at dz_descriptor dz_at bias_at"
    ),
}

OF_FOLDER = {"driver": DRIVER, "cudart": CUDART, "dnn": DNN}
CONVERTERS = sorted({name for forward in CUDART.values() for name in words(forward.through)})
