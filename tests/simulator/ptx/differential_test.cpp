// Every generated instruction on a real GPU and in the interpreter. With CUSHIM_RECORD set, it writes the GPU's record.
#include "simulator/ptx/differential.hpp"

#include "support/gpu.hpp"

TEST_CASE_FIXTURE(Gpu, "the interpreter agrees with the GPU on every form") {
  using differential::Words;
  if (device.info().sm() < 90) skip("some forms need sm_90");
  // The JIT takes most of the time, so it runs on all cores first.
  const std::vector<differential::Case> cases = differential::all_cases();
  std::vector<std::optional<Kernel>> kernels(cases.size());
  std::atomic<std::size_t> next = 0;
  on_threads(static_cast<int>(std::thread::hardware_concurrency()), [&](int) {
    constexpr std::size_t batch = 64;
    for (std::size_t first; (first = next.fetch_add(batch)) < cases.size();) {
      std::string module = differential::header;
      const std::size_t end = std::min(first + batch, cases.size());
      for (std::size_t i = first; i < end; ++i)
        module += cat(".entry k", i, cases[i].kernel.substr(cases[i].kernel.find('(')));
      for (std::size_t i = first; i < end; ++i) {
        CHECK(explanation(with_kernel(
                  cat(first), cat("k", i), [&](const PtxTarget&) { return module; },
                  [&](const Kernel& kernel, const Stream&) { kernels[i] = kernel; })) == "ok");
      }
    }
  });

  std::size_t index = 0;
  const std::string record = differential::make_record(cases, [&](const differential::Case& of, const Words& operands) {
    const Buffer in = Buffer::from(operands).value(), out = Buffer::from(Words(operands.size() / 2)).value();
    REQUIRE_OK(kernels[index++].value().launch(
        device.stream(), {operands.size() / 4 / differential::block_size, differential::block_size}, in, out));
    Words real = out.to_vector<std::uint64_t>().value(), theirs = real,
          ours = differential::run_interpreted(of, operands);
    std::string differences;
    for (std::size_t i = 0; i < ours.size() && differences.size() < 240; i += 2) {
      const std::uint64_t* given = &operands[2 * i];
      of.normalize(given, &theirs[i]);
      of.normalize(given, &ours[i]);
      if (of.is_approximate() ? of.is_close(given, theirs[i], ours[i])
                              : theirs[i] == ours[i] && theirs[i + 1] == ours[i + 1])
        continue;
      differences += " (";
      for (std::size_t operand = 0; operand < of.inputs.size(); ++operand) differences += hex(given[operand]) + " ";
      differences +=
          cat("gpu ", hex(theirs[i]), ",", hex(theirs[i + 1]), " here ", hex(ours[i]), ",", hex(ours[i + 1]), ")");
    }
    if (!differences.empty()) FAIL_CHECK(of.name, differences);
    return real;
  });
  if (const auto path = platform::environment("CUSHIM_RECORD")) return write_bytes(*path, record);
  CHECK(split(record, "\n") == split(read_bytes(built("TESTS") + "/simulator/ptx/gpu_record.txt"), "\r\n"));
}
