// Buffers and streams in a scope, and a kernel that stores one word for each thread.
#pragma once

#include "simulator/detect/rig.hpp"
#include "support/scope.hpp"

struct SimulatedDevice : Simulated, corpus::Rig {
  SimulatedDevice() {
    load(R"(.version 8.0
.target sm_90
.address_size 64
// The offset is in bytes, and is a signed 32-bit number.
.visible .entry store(.param .u64 words, .param .s32 offset) .maxntid 512 {
  .reg .b32 %offset, %i; .reg .b64 %at, %wide;
  ld.param.u64 %at, [words]; ld.param.s32 %offset, [offset];
  cvt.s64.s32 %wide, %offset; add.s64 %at, %at, %wide;
  mov.u32 %i, %tid.x; mad.wide.u32 %at, %i, 4, %at;
  st.u32 [%at], %i;
})");
  }

  void store(CUdeviceptr words, unsigned threads, int offset = 0) { launch(first, "store", 1, threads, words, offset); }

  /// The one problem that the queued work has.
  std::string problem_of_work() {
    cu().cuCtxSynchronize();
    return problem();
  }
};
