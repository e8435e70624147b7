// A kernel that gives the right numbers by luck. `cushim simulate -- missing_barrier` finds its race.
#include <cushim/cushim.hpp>
#include <iostream>
#include <numeric>
#include <vector>

namespace {

// Thread 0 publishes the first value in shared memory, and each thread subtracts it from its own.
// A `bar.sync 0;` belongs between the store and the load.
constexpr const char* subtract_first = R"(.visible .entry subtract_first(.param .u64 values) {
  .shared .f32 first;
  .reg .pred %is_leader;
  .reg .u32 %i;
  .reg .u64 %address;
  .reg .f32 %own, %first;
  mov.u32 %i, %tid.x;
  ld.param.u64 %address, [values];
  mad.wide.u32 %address, %i, 4, %address;
  ld.f32 %own, [%address];
  setp.eq.u32 %is_leader, %i, 0;
  @%is_leader st.shared.f32 [first], %own;
  ld.shared.f32 %first, [first];
  sub.f32 %own, %own, %first;
  st.f32 [%address], %own;
  ret;
}
)";

cushim::Result<std::vector<float>> run(const std::vector<float>& input) {
  CUSHIM_LET(values, cushim::Buffer::from(input));
  const auto build = [](const cushim::PtxTarget& target) { return target.header() + subtract_first; };
  const auto launch = [&](const cushim::Kernel& kernel, const cushim::Stream& stream) {
    return kernel.launch(stream, {1, input.size()}, values);
  };
  CUSHIM_TRY(cushim::with_kernel("subtract_first", "subtract_first", build, launch));
  return values.to_vector<float>();
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  std::vector<float> input(64);
  std::iota(input.begin(), input.end(), 100.0F);
  const auto output = run(input);
  if (!output) {
    std::cerr << output.error() << "\n";
    return 1;
  }
  std::cout << input.back() << " - " << input.front() << " = " << output->back() << "\n";
}
