"""The functions of cudart that only one major has, or whose parameters differ between CUDA 12 and 13.

The drop-in serves programs of both, whichever headers it was built with. Every parameter of these is an integer, a
pointer or a struct of 8 bytes, so it passes on as many machine words as the longer form has.
"""

WORDS = {
    "cudaDeviceGetHostAtomicCapabilities": 4,
    "cudaDeviceGetP2PAtomicCapabilities": 5,
    "cudaEventElapsedTime_v2": 3,
    "cudaGetDeviceProperties": 2,
    "cudaGetDeviceProperties_v2": 2,
    "cudaGraphAddDependencies": 5,
    "cudaGraphAddDependencies_v2": 5,
    "cudaGraphAddNode": 6,
    "cudaGraphAddNode_v2": 6,
    "cudaGraphGetEdges": 5,
    "cudaGraphGetEdges_v2": 5,
    "cudaGraphNodeGetDependencies": 4,
    "cudaGraphNodeGetDependencies_v2": 4,
    "cudaGraphNodeGetDependentNodes": 4,
    "cudaGraphNodeGetDependentNodes_v2": 4,
    "cudaGraphRemoveDependencies": 5,
    "cudaGraphRemoveDependencies_v2": 5,
    "cudaLaunchCooperativeKernelMultiDevice": 3,
    "cudaLogsCurrent": 2,
    "cudaLogsDumpToFile": 3,
    "cudaLogsDumpToMemory": 4,
    "cudaLogsRegisterCallback": 3,
    "cudaLogsUnregisterCallback": 1,
    "cudaMemAdvise": 4,
    "cudaMemAdvise_v2": 4,
    "cudaMemGetDefaultMemPool": 3,
    "cudaMemGetMemPool": 3,
    "cudaMemSetMemPool": 3,
    "cudaSetDoubleForDevice": 1,
    "cudaSetDoubleForHost": 1,
    "cudaThreadExit": 0,
    "cudaThreadGetCacheConfig": 1,
    "cudaThreadGetLimit": 2,
    "cudaThreadSetCacheConfig": 1,
    "cudaThreadSetLimit": 2,
    "cudaThreadSynchronize": 0,
}

# Each of these has a variant for per-thread default streams.
WORDS_WITH_STREAM = {
    "cudaMemDiscardAndPrefetchBatchAsync": 8,
    "cudaMemDiscardBatchAsync": 5,
    "cudaMemPrefetchAsync": 5,
    "cudaMemPrefetchAsync_v2": 5,
    "cudaMemPrefetchBatchAsync": 8,
    "cudaMemcpy3DBatchAsync": 5,
    "cudaMemcpyBatchAsync": 9,
    "cudaSignalExternalSemaphoresAsync": 4,
    "cudaSignalExternalSemaphoresAsync_v2": 4,
    "cudaStreamGetCaptureInfo": 7,
    "cudaStreamGetCaptureInfo_v2": 6,
    "cudaStreamGetCaptureInfo_v3": 7,
    "cudaStreamUpdateCaptureDependencies": 5,
    "cudaStreamUpdateCaptureDependencies_v2": 5,
    "cudaWaitExternalSemaphoresAsync": 4,
    "cudaWaitExternalSemaphoresAsync_v2": 4,
}

EXPORTS = {
    **WORDS,
    **{name + variant: words for name, words in WORDS_WITH_STREAM.items() for variant in ("", "_ptsz")},
}
