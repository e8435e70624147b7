// Uses the C++ interface of commit 4fde100, and prints what does not depend on the wording of messages.
#include <cushim/api/blas.hpp>
#include <cushim/api/driver.hpp>
#include <cushim/cushim.hpp>
#include <iostream>

namespace {

using cushim::Library;

constexpr const char* scale_ptx = R"(
.visible .entry scale(.param .u64 values, .param .f32 factor) {
  .reg .b32 %i; .reg .b64 %at; .reg .f32 %x, %factor;
  mov.u32 %i, %tid.x; ld.param.u64 %at, [values]; ld.param.f32 %factor, [factor];
  mad.wide.u32 %at, %i, 4, %at; ld.f32 %x, [%at]; mul.f32 %x, %x, %factor; st.f32 [%at], %x;
})";

template <class T>
std::string_view outcome(const cushim::Result<T>& result) {
  return result ? "ok" : to_string(result.error().reason());
}

void show(const char* title, const cushim::Buffer& buffer) {
  std::cout << title << ":";
  for (const float value : buffer.to_vector<float>().value()) std::cout << " " << value;
  std::cout << "\n";
}

cushim::Result<void> scale(const cushim::Buffer& values, float factor) {
  return cushim::with_kernel(
      "scale", "scale", [](const cushim::PtxTarget& target) { return target.header() + scale_ptx; },
      [&](const cushim::Kernel& kernel, const cushim::Stream& stream) {
        return kernel.launch(stream, {.grid = 1, .block = {4, 1, 1}, .shared_bytes = 0}, values, factor);
      });
}

void ask() {
  const cushim::Report found = cushim::report();
  std::cout << "libraries: " << cushim::core_libraries.size() << "\n";
  for (const Library library : cushim::core_libraries) {
    std::cout << static_cast<int>(library) << " " << library << ": " << cushim::is_available(library) << " "
              << outcome(cushim::availability(library)) << " " << found[library].available() << "\n";
  }
  const cushim::Report copy{found.libraries, found.devices, found.warnings, found.environment};
  std::cout << "devices: " << cushim::device_count() << " " << copy.devices.size() << " " << copy.available() << "\n";
  std::cout << "probe: " << cushim::probe_isolated(std::chrono::seconds(60)).available() << "\n";
  std::cout << "late configure: " << outcome(cushim::configure({})) << "\n";
  std::cout << "no such device: " << outcome(cushim::device_info(7)) << "\n";
  std::cout << "last reason: " << static_cast<int>(cushim::Reason::call_failed) << "\n";
  std::cout << "a table: " << cushim::api::driver().cuInit(0) << "\n";
  std::cout << cushim::ptx_target(86, {12, 4}).header();
  const cushim::DeviceInfo made{3, "name", "uuid", {8, 6}, 1024, 10};
  std::cout << "sm: " << made.sm() << " " << made.multiprocessors << "\n";
}

void work(const cushim::Context& context) {
  std::cout << context << ", sm_" << context.info().sm() << ", " << cushim::calibration_key().value() << "\n";
  const cushim::Buffer values = cushim::Buffer::from(std::vector<float>{1, 2, 3, 4}).value();
  scale(values, 2).value();
  show("a kernel", values);

  const cushim::Stream side = context.default_stream().fork().value();
  const cushim::Graph graph = side.capture([&] { return scale(values, 3); }).value();
  graph.launch().value();
  graph.launch().value();
  context.default_stream().wait(cushim::Event::record(side).value()).value();
  show("a graph", values);

  {
    const cushim::StreamGuard guard(side);
    const float half = 0.5;
    cushim::api::blas().cublasSscal(cushim::blas()->get(), 4, &half, static_cast<float*>(values.data()), 1);
    const cushim::PinnedBuffer pinned = cushim::PinnedBuffer::allocate(values.size()).value();
    values.download_async(pinned).value();
    side.synchronize().value();
    std::cout << "cuBLAS: " << pinned.as<float>()[3] << "\n";
  }
  const cushim::Buffer copy = cushim::Buffer::allocate(2 * values.size()).value();
  copy.zero().value();
  copy.copy_from(values, sizeof(float)).value();
  show("a copy", copy);
  std::cout << "past the end: " << outcome(values.copy_from(copy)) << "\n";
  std::cout << "bad PTX: " << outcome(cushim::Kernel::load(context, "nonsense", "k")) << "\n";
  std::cout << "workspaces: " << cushim::blas_lt_workspace()->get().size << " " << cushim::dnn_workspace()->get().size
            << "\n";
  std::cout << "an own handle: " << outcome(cushim::BlasLt::create(context)) << "\n";
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  cushim::configure({{}, {}, {Library::nvrtc}, 1024, 2048, "", 0, [](std::string_view) {}}).value();
  cushim::warm_up({Library::blas_lt});
  ask();
  const cushim::Result<cushim::Context> context = cushim::context();
  std::cout << "context: " << outcome(context) << "\n";
  if (context) work(*context);
}
