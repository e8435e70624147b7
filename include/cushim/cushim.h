/* cushim for C programs and other languages' FFIs. Every function is thread-safe. */
#pragma once

#include "cushim/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The values of a `library` parameter. They never change. */
enum cushim_library { CUSHIM_DRIVER = 0, CUSHIM_BLAS = 1, CUSHIM_BLAS_LT = 2, CUSHIM_DNN = 3, CUSHIM_NVRTC = 4 };

/* 1 or 0. */
CUSHIM_API int cushim_is_available(int library);
/* 0 where the driver is unavailable. */
CUSHIM_API int cushim_device_count(void);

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
