// The examples of the manual at commit 4fde100, and the calls that its tables name.
#include <cushim/cushim.h>

#include <cushim/api/blas.hpp>
#include <cushim/api/driver.hpp>
#include <cushim/cushim.hpp>
#include <cushim/testing.hpp>
#include <iostream>

namespace {

cushim::Result<void> double_on_a_side_stream(const cushim::Buffer& floats) {
  const auto main = cushim::current_stream();
  if (!main) return main.error();
  const auto side = main->fork();
  if (!side) return side.error();
  {
    const cushim::StreamGuard guard(*side);
    const auto handle = cushim::blas();
    if (!handle) return handle.error();
    const float two = 2;
    const int count = static_cast<int>(floats.size() / sizeof(float));
    if (cushim::api::blas().cublasSscal(handle->get(), count, &two, static_cast<float*>(floats.data()), 1) != 0) {
      return cushim::Error(cushim::Reason::call_failed, cushim::Library::blas, "cublasSscal failed");
    }
  }
  return main->wait(*side);
}

cushim::Result<void> zero_ten_times(const cushim::Stream& stream, const cushim::Buffer& buffer) {
  const auto graph = stream.capture([&] { return buffer.zero(); });
  if (!graph) return graph.error();
  for (int i = 0; i < 10; ++i) {
    if (auto launched = graph->launch(); !launched) return launched;
  }
  return stream.synchronize();
}

cushim::Result<void> race(const cushim::Buffer& values, unsigned count) {
  const char* all_write_one_word = R"(.entry race(.param .u64 values, .param .u32 count) {
    .reg .b64 %at; .reg .b32 %i; ld.param.u64 %at, [values]; mov.u32 %i, %tid.x; st.global.u32 [%at], %i; })";
  return cushim::with_kernel(
      "race/f32", "race", [&](const cushim::PtxTarget& target) { return target.header() + all_write_one_word; },
      [&](const cushim::Kernel& kernel, const cushim::Stream& stream) {
        return kernel.launch(stream, {(count + 255) / 256, 256}, values, count);
      });
}

void ask() {
  int version = 0;
  cushim::api::driver().cuDriverGetVersion(&version);
  std::cout << version << " " << *cushim::device_name() << " " << cushim::peek_device_count().value() << "\n";
  std::cout << cushim::best_device({.min_sm = 80, .min_memory = 1 << 20}).value() << " " << cushim_best_device(120, 0)
            << " " << cushim::has_function(cushim::Library::blas, "cublasSgemm") << "\n";
  for (const cushim::Library library : {cushim::Library::dnn, cushim::Library::fft, cushim::Library::nccl}) {
    std::cout << library << ": " << cushim::availability(library).error().reason() << "\n";
  }
}

void work() {
  using cushim::testing::Detect;
  int problems = 0;
  cushim::testing::Scope gpu([&](const std::string&) { ++problems; });
  gpu.detect({Detect::races, Detect::uninitialized});

  const auto values = cushim::Buffer::from(std::vector{1.0F, 2.0F}).value();
  double_on_a_side_stream(values).value();
  std::cout << "doubled: " << values.to_vector<float>()->at(1) << "\n";
  zero_ten_times(cushim::current_stream()->fork().value(), values).value();
  std::cout << "zeroed: " << values.to_vector<float>()->at(1) << "\n";
  race(values, 2).value();
  cushim::current_stream()->synchronize().value();
  std::cout << "races: " << gpu.take_problems().size() << ", other problems: " << problems << "\n" << gpu.log();
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  cushim::configure({.disabled = {cushim::Library::dnn}, .log_sink = [](std::string_view) {}}).value();
  cushim::testing::simulate({.gpu = "t4,h100", .driver = cushim::Version{12, 8}}).value();
  ask();
  work();
}
