// Buffers, streams and kernels for one case, on the driver's own API, so that no call orders more than it says.
#pragma once

#include <functional>
#include <stdexcept>

#include "base/text.hpp"
#include "cushim/api/driver.hpp"
#include "cushim/cushim.hpp"

namespace corpus {

inline const cushim::api::DriverTable& driver() { return cushim::api::driver(); }

template <class Status>
void must(Status status) {
  if (status != Status{}) throw std::runtime_error("a call failed with " + std::to_string(static_cast<int>(status)));
}

struct Rig {
  static constexpr unsigned count = 4096;
  static constexpr std::size_t bytes = count * sizeof(int);

  Rig() {
    for (CUstream* stream : {&first, &second, &third}) must(driver().cuStreamCreate(stream, CU_STREAM_NON_BLOCKING));
    for (CUdeviceptr* buffer : {&a, &b, &c, &fresh}) must(driver().cuMemAlloc(buffer, bytes));
    for (const CUdeviceptr buffer : {a, b, c}) must(driver().cuMemsetD32(buffer, 0, count));
    must(driver().cuMemAllocHost(reinterpret_cast<void**>(&pinned), bytes));
    std::fill_n(pinned, count, 0);
    must(driver().cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    must(driver().cuCtxSynchronize());
  }
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig() {
    driver().cuCtxSynchronize();
    for (CUmodule module : modules) driver().cuModuleUnload(module);
    driver().cuEventDestroy(event);
    driver().cuMemFreeHost(pinned);
    for (const CUdeviceptr buffer : {a, b, c, fresh}) driver().cuMemFree(buffer);
    for (CUstream stream : {first, second, third}) driver().cuStreamDestroy(stream);
  }

  void load(const std::string& ptx) {
    CUmodule module = nullptr;
    must(driver().cuModuleLoadData(&module, ptx.c_str()));
    modules.push_back(module);
  }

  /// A kernel of the latest module.
  template <class... Arguments>
  void launch(CUstream stream, const std::string& name, unsigned blocks, unsigned threads, Arguments... arguments) {
    CUfunction kernel = nullptr;
    must(driver().cuModuleGetFunction(&kernel, modules.back(), name.c_str()));
    void* pointers[] = {&arguments...};
    must(driver().cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, pointers, nullptr));
  }

  /// Makes `later` wait for what `earlier` holds so far.
  void order(CUstream earlier, CUstream later) const {
    must(driver().cuEventRecord(event, earlier));
    must(driver().cuStreamWaitEvent(later, event, 0));
  }

  /// Captures what `body` enqueues on the first stream, and runs it on that one.
  void run_as_graph(const std::function<void()>& body) const {
    CUgraph graph = nullptr;
    CUgraphExec executable = nullptr;
    must(driver().cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_RELAXED));
    body();
    must(driver().cuStreamEndCapture(first, &graph));
    must(driver().cuGraphInstantiateWithFlags(&executable, graph, 0));
    must(driver().cuGraphLaunch(executable, first));
    must(driver().cuGraphExecDestroy(executable));
    must(driver().cuGraphDestroy(graph));
  }

  cushim::ContextGuard bound = cushim::context().value().bind().value();
  CUstream first = nullptr;
  CUstream second = nullptr;
  CUstream third = nullptr;
  CUevent event = nullptr;
  CUdeviceptr a = 0;  ///< zeros, like b and c
  CUdeviceptr b = 0;
  CUdeviceptr c = 0;
  CUdeviceptr fresh = 0;  ///< never written
  int* pinned = nullptr;
  std::vector<CUmodule> modules;
};

struct KernelLine {
  std::string name;
  unsigned blocks = 0;
  unsigned threads = 0;
};

/// What a line such as "KERNEL(name, 2, 64) {" declares.
inline std::optional<KernelLine> kernel_on(const std::string& line) {
  if (!cushim::contains(line, "KERNEL(")) return std::nullopt;
  const std::vector<std::string> words = cushim::split(line, "(, )");
  return KernelLine{words[1], static_cast<unsigned>(std::stoi(words[2])), static_cast<unsigned>(std::stoi(words[3]))};
}

/// The empty ones too.
inline std::vector<std::string> lines_in(const std::string& text) {
  std::vector<std::string> lines(1);
  for (const char letter : text) {
    if (letter == '\n') {
      lines.emplace_back();
    } else {
      lines.back() += letter;
    }
  }
  return lines;
}

/// With line information, for Hopper.
inline std::string compile(cushim::CudaSource source) {
  source.options.emplace_back("-lineinfo");
  return cushim::compile_to_ptx(source, "compute_90a").value().image;
}

}  // namespace corpus
