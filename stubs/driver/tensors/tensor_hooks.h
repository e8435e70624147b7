/* The hooks through which python/cushim puts PyTorch on the simulated GPU. They are as private as those of hooks.h.
 *
 * One that returns an int returns a CUresult, and cushimSimLastMessage() has the cause of a failure. */
#pragma once

#include <stddef.h>  // NOLINT(modernize-deprecated-headers): this is C

#include "hooks.h"

#ifdef __cplusplus
extern "C" {
#endif

struct CUstream_st;

/* PyTorch's allocator. It calls the first six itself, so their parameters are what it passes. */

/** A new allocation of exactly that size, even during a capture. Null if the device has no room. */
CUSHIM_SIM_VISIBLE void* cushimSimAllocateTensor(size_t size, int device, struct CUstream_st* stream);
/** It is freed once all that is queued has run, or with its pool. */
CUSHIM_SIM_VISIBLE void cushimSimFreeTensor(void* tensor, size_t size, int device, struct CUstream_st* stream);
/** The program has said that another stream uses it. */
CUSHIM_SIM_VISIBLE void cushimSimRecordStream(void* tensor, struct CUstream_st* stream);
/** Until it is left, tensors belong to this pool. Graphs go on using them, until each entry has been released. */
CUSHIM_SIM_VISIBLE void cushimSimEnterTensorPool(int device, uint64_t graph_id, uint64_t pool_id, void* filter);
CUSHIM_SIM_VISIBLE void cushimSimLeaveTensorPool(int device, uint64_t graph_id, uint64_t pool_id);
CUSHIM_SIM_VISIBLE void cushimSimReleaseTensorPool(int device, uint64_t graph_id, uint64_t pool_id);

struct CushimSimStatistic {
  uint64_t current;
  uint64_t peak;
  uint64_t allocated;
  uint64_t freed;
};

struct CushimSimMemoryUse {
  struct CushimSimStatistic tensors;
  struct CushimSimStatistic requested_bytes;
  struct CushimSimStatistic rounded_bytes; /* as PyTorch's own allocator counts them */
};

CUSHIM_SIM_VISIBLE int cushimSimTensorMemoryUse(int device, struct CushimSimMemoryUse* use);
/** Resets the peaks, or else the totals. */
CUSHIM_SIM_VISIBLE void cushimSimResetTensorMemoryUse(int device, int peaks);

/* Launches and operators. */

struct CushimSimAxis {
  uint64_t count;
  uint64_t stride; /* in bytes */
};

/** Rows of `width` bytes, as in a cushim::sim::Range. */
struct CushimSimLayout {
  uint64_t width;
  const struct CushimSimAxis* axes;
  size_t axis_count;
  const char* description; /* for reports */
};

enum {
  CUSHIM_SIM_READ = 1,
  CUSHIM_SIM_COPIED = 2, /* read, but its elements may be unwritten */
  CUSHIM_SIM_WRITE = 4,
};

struct CushimSimTensor {
  uint64_t address;
  const struct CushimSimLayout* layout;
  const char* name;
  int use; /* 0 for one that is only to be mapped */
  /* Mapping sets these two. */
  int has_unwritten; /* whether a byte from its first to its last is; only of one that is copied */
  void* bytes;       /* the host's memory behind it; null if it is empty */
};

struct CushimSimCall {
  const char* name;
  const char* place; /* the caller's source line */
  struct CushimSimTensor* tensors;
  size_t tensor_count;
  int device;
  struct CUstream_st* stream;
};

/** `describe` is called before each launch, on a thread for which `knows_thread` is not null. Null stops that. */
CUSHIM_SIM_VISIBLE void cushimSimWatchLaunches(void (*describe)(void), void* (*knows_thread)(void));
/** What `describe` answers with. Only the place, and the tensors' addresses, names and descriptions, count. */
CUSHIM_SIM_VISIBLE void cushimSimDescribeLaunch(const struct CushimSimCall* call);

/** Queues an operation with these accesses, runs the stream through it unknown to the host, and maps the tensors. */
CUSHIM_SIM_VISIBLE int cushimSimRunOperator(struct CushimSimCall* call);
/** Adds a node with these accesses to the stream's capture. When it runs, it waits for cushimSimNextOperator(). */
CUSHIM_SIM_VISIBLE int cushimSimCaptureOperator(const struct CushimSimCall* call, uint64_t number);
/** Such a node fails, unless it runs between a call with 1 and one with 0. */
CUSHIM_SIM_VISIBLE void cushimSimAttendToGraphs(int attend);
/** Ends the node that it last gave, runs the stream up to another, and gives that one's number, or 0 at the stream's
 * end. CUDA_ERROR_NOT_READY means that the stream waits for something else. */
CUSHIM_SIM_VISIBLE int cushimSimNextOperator(int device, struct CUstream_st* stream, uint64_t* number);
CUSHIM_SIM_VISIBLE int cushimSimMapTensors(struct CushimSimCall* call);
/** The detector's own byte for each of the tensor's, from its first to its last: 1 if written. Null if there are none.
 */
CUSHIM_SIM_VISIBLE uint8_t* cushimSimWrittenFlags(const struct CushimSimTensor* tensor);

/** What each of `threads` threads gets from `draws` calls of curand4() on Philox 4x32-10, by draw, word and thread. */
CUSHIM_SIM_VISIBLE void cushimSimPhilox(uint64_t seed, uint64_t offset, uint64_t threads, uint64_t draws,
                                        uint32_t* words);

#ifdef __cplusplus
}
#endif
