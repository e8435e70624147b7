/* cushim for C programs and other languages' FFIs. Every function is thread-safe. */
#pragma once

#include <stddef.h>

#include "cushim/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The values of a `library` parameter. They never change. */
enum cushim_library {
  CUSHIM_DRIVER = 0,
  CUSHIM_BLAS = 1,
  CUSHIM_BLAS_LT = 2,
  CUSHIM_DNN = 3,
  CUSHIM_NVRTC = 4,
  CUSHIM_FFT = 5,
  CUSHIM_RAND = 6,
  CUSHIM_SPARSE = 7,
  CUSHIM_SOLVER = 8,
  CUSHIM_NCCL = 9,
  CUSHIM_NVML = 10,
  CUSHIM_JIT_LINK = 11,
  CUSHIM_CUDART = 12
};

/* 1 or 0. */
CUSHIM_API int cushim_is_available(int library);
/* 0 where the driver is unavailable. */
CUSHIM_API int cushim_device_count(void);
/* The same without starting the driver, so that the process can still fork. -1 where it could not be found out. */
CUSHIM_API int cushim_peek_device_count(void);
/* 1 or 0. The name is the header's or the export's. */
CUSHIM_API int cushim_has_function(int library, const char* name);
/* The ordinal of the best device that has at least this compute capability (80 for 8.0) and these bytes, or -1. */
CUSHIM_API int cushim_best_device(int min_sm, size_t min_memory);
/* 1 on success, and else 0. It makes the device's primary context. Either pointer may be NULL. */
CUSHIM_API int cushim_device_memory(int ordinal, size_t* free_bytes, size_t* total_bytes);

/* Tells the drop-in that the program can do without a library that it links, as Options::optional does. It may be
 * called at any time. 1 on success, and 0 if `library` is none. */
CUSHIM_API int cushim_allow_missing(int library);

/* The name of the reason, such as "not_found", or NULL where the library is available. The text is static. */
CUSHIM_API const char* cushim_reason(int library);

/* These return text for cushim_free(). It is NULL where the library is available, or memory has run out. */
CUSHIM_API char* cushim_message(int library);
CUSHIM_API char* cushim_hint(int library);

/* The report of `cushim doctor --json`, for cushim_free(). It is NULL only where memory has run out. */
CUSHIM_API char* cushim_report_json(void);
/* The same, found out in a child process. */
CUSHIM_API char* cushim_probe_json(int deadline_milliseconds);

CUSHIM_API void cushim_free(char* text);

#ifdef __cplusplus
}
#endif
