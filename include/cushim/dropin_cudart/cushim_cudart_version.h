/* Private: tells the drop-in which cudart the program needs. Each of its files defines this; the linker keeps one. */
#if !defined(CUSHIM_PROGRAM_CUDART_VERSION) && defined(CUDART_VERSION)
#define CUSHIM_PROGRAM_CUDART_VERSION CUDART_VERSION
#endif

#if defined(CUSHIM_PROGRAM_CUDART_VERSION) && !defined(__CUDA_ARCH__) && !defined(CUSHIM_PRIVATE_HAS_CUDART_VERSION)
#define CUSHIM_PRIVATE_HAS_CUDART_VERSION

#ifdef __cplusplus
extern "C" {
#endif

#ifdef _WIN32
__declspec(selectany) int cushim_program_cudart_version = CUSHIM_PROGRAM_CUDART_VERSION;
#else
__attribute__((weak, visibility("hidden"))) int cushim_program_cudart_version = CUSHIM_PROGRAM_CUDART_VERSION;
#endif

#ifdef __cplusplus
}
#endif

#endif
