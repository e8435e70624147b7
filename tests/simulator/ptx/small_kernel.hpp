// Runs a few lines of PTX as a kernel, with no driver around it.
#pragma once

#include "ptx/observer.hpp"
#include "simulator/ptx/bare_device.hpp"
#include "support/harness.hpp"

using Words = std::vector<std::uint32_t>;

/// The body sees %t, %b and %g (its thread, its block, and its thread in the grid), %out (4,096 zeroed words), %own
/// (the word of %g), %fresh (256 bytes that nothing has written), `tile` (256 shared bytes), and spare registers.
struct SmallKernel {
  struct Outcome {
    Words out;
    std::string fault;
    std::string uses;  ///< of uninitialised values, and misuses, as the observer was told them
    std::string printed;

    Words first(std::ptrdiff_t count) const { return {out.begin(), out.begin() + count}; }
  };

  std::string body;
  std::uint32_t grid = 1;
  std::uint32_t block = 32;
  std::string globals = "";
  bool tracks = false;
  bool cooperative = false;
  unsigned jobs = 1;
  std::size_t dynamic_shared_bytes = 0;
  std::uint64_t budget = 1'000'000;
  ptx::Target target = {};
  std::span<std::atomic<std::uint64_t>> thread_counts = {};

  std::string source() const {
    return cat(".version 8.8\n.target sm_", target.sm, "a\n.address_size 64\n", globals, R"(
.entry _Z6reduceIfEvPT_(.param .u64 out, .param .u64 fresh) {
.reg .pred %p<4>; .reg .b8 %c; .reg .b16 %h<4>; .reg .b32 %t, %b, %g, %r<8>; .reg .b64 %out, %own, %fresh, %d<4>;
.shared .align 16 .b8 tile[256];
mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mov.u32 %g, %ntid.x; mad.lo.u32 %g, %g, %b, %t;
ld.param.u64 %out, [out]; ld.param.u64 %fresh, [fresh]; mad.wide.u32 %own, %g, 4, %out;
)",
               body, "\nret;\n}\n");
  }

  Outcome run() const {
    struct Listener final : ptx::Observer {
      void uninitialized(const ptx::UninitializedUse& use) override { uses += use.message + "\n"; }
      void misused(const ptx::Site&, const std::string& report) override { uses += report + "\n"; }
      std::string uses;
    } listener;
    const auto parsed = ptx::Module::parse(source(), target);
    if (const auto* error = std::get_if<ptx::LoadError>(&parsed)) FAIL(error->log(), " in ", body);
    Outcome outcome;
    outcome.out.resize(4096);
    BareDevice device;
    const std::uint64_t out = device.allocate(4 * outcome.out.size());
    const std::uint64_t fresh = device.allocate(256, tracks);
    ptx::Launch launch;
    launch.grid[0] = grid;
    launch.block[0] = block;
    launch.instruction_budget = budget;
    launch.cooperative = cooperative;
    launch.jobs = jobs;
    launch.thread_counts = thread_counts;
    launch.dynamic_shared_bytes = dynamic_shared_bytes;
    launch.observer = tracks ? &listener : nullptr;
    launch.track_uninitialized = tracks;
    launch.print = [&](std::string_view line) { outcome.printed += line; };
    if (const auto fault = device.run(std::get<ptx::Module>(parsed), {out, fresh}, launch))
      outcome.fault = cat(static_cast<int>(fault->kind), ": ", fault->message);
    std::memcpy(outcome.out.data(), device.at(out).data(), 4 * outcome.out.size());
    outcome.uses = listener.uses;
    return outcome;
  }

  /// The first words of a run in which nothing may go wrong.
  Words words(std::ptrdiff_t count) const {
    const Outcome outcome = run();
    CHECK(outcome.fault + outcome.uses == "");  // NOLINT(readability-container-size-empty): shows the message
    return outcome.first(count);
  }
};
