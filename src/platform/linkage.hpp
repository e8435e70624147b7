// What standard C++ cannot ask of the linker.
#pragma once

// CUSHIM_ONE_PER_PROCESS: the dynamic linker binds every module's uses of this variable to one copy. Windows cannot,
// so there each DLL has its own.
#ifdef _WIN32
#define CUSHIM_ONE_PER_PROCESS
#else
#define CUSHIM_ONE_PER_PROCESS __attribute__((weak, visibility("default")))
#endif

// CUSHIM_EARLY_STATIC: this object is constructed before the program's own, which may call CUDA. A file has only one.
#ifdef _MSC_VER
#define CUSHIM_EARLY_STATIC __pragma(warning(suppress : 4073)) __pragma(init_seg(lib)) static
#else
#define CUSHIM_EARLY_STATIC __attribute__((init_priority(101))) static
#endif
