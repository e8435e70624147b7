#include <thread>

#include "cushim/api/blas.hpp"
#include "simulator/detect/corpus.hpp"
#include "simulator/detect/rig.hpp"

namespace corpus {
namespace {

constexpr const char* host_kernels = R"(#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
extern "C" __global__ void fill(int* to, int value) { to[INDEX] = value; }
extern "C" __global__ void twice(int* to, const int* from) { to[INDEX] = 2 * from[INDEX]; }
extern "C" __global__ void tally(int* counter) { atomicAdd(counter, 1); }
__constant__ int factor;
extern "C" __global__ void scale(int* values) { values[INDEX] *= factor; }
extern "C" __global__ void raise_flag(int* flag) { *flag = 1; }
)";

struct Host : Rig {
  static constexpr unsigned threads = 64;
  static constexpr int side = 8;

  Host() {
    static const std::string ptx = compile({.code = host_kernels, .name = "host.cu"});
    load(ptx);
  }

  void fill(CUstream stream, CUdeviceptr to, int value) { launch(stream, "fill", 2, threads, to, value); }
  void twice(CUstream stream, CUdeviceptr to, CUdeviceptr from) { launch(stream, "twice", 2, threads, to, from); }

  /// to = from * from + beta * to, for matrices of `side` by `side`.
  static void square(CUstream stream, CUdeviceptr to, CUdeviceptr from, float beta = 0) {
    const auto& blas = cushim::api::blas();
    const auto floats = [](CUdeviceptr address) { return reinterpret_cast<float*>(address); };
    const auto handle = cushim::blas().value();
    const float one = 1;
    must(blas.cublasSetStream(handle.get(), stream));
    must(blas.cublasSgemm(handle.get(), CUBLAS_OP_N, CUBLAS_OP_N, side, side, side, &one, floats(from), side,
                          floats(from), side, &beta, floats(to), side));
    must(blas.cublasSetStream(handle.get(), nullptr));
  }
};

void consumer_on_another_stream(Host& host, bool correct) {
  host.fill(host.first, host.a, 1);
  if (correct) host.order(host.first, host.second);
  host.twice(host.second, host.b, host.a);
}

// Waiting for the second stream makes it run first.
void consumer_runs_first(Host& host, bool correct) {
  consumer_on_another_stream(host, correct);
  must(driver().cuStreamSynchronize(host.second));
}

void input_overwritten_by_another_stream(Host& host, bool correct) {
  host.twice(host.first, host.b, host.a);
  if (correct) must(driver().cuStreamSynchronize(host.first));
  host.fill(host.second, host.a, 1);
}

void halves_overlap_by_one_element(Host& host, bool correct) {
  host.fill(host.first, host.a, 1);
  host.fill(host.second, host.a + (correct ? 512 : 508), 2);
}

void memsets_overlap_by_one_byte(Host& host, bool correct) {
  must(driver().cuMemsetD8Async(host.a, 1, correct ? 101 : 102, host.first));
  must(driver().cuMemsetD8Async(host.a + 101, 2, 100, host.second));
}

void columns_overlap(Host& host, bool correct) {
  must(driver().cuMemsetD2D8Async(host.a, 64, 1, 32, 8, host.first));
  must(driver().cuMemsetD2D8Async(host.a + (correct ? 32 : 31), 64, 2, 32, 8, host.second));
}

void event_recorded_too_early(Host& host, bool correct) {
  if (!correct) host.order(host.first, host.second);
  host.fill(host.first, host.a, 1);
  if (correct) host.order(host.first, host.second);
  host.twice(host.second, host.b, host.a);
}

void one_of_two_readers_is_waited_for(Host& host, bool correct) {
  host.twice(host.first, host.b, host.a);
  host.twice(host.second, host.c, host.a);
  if (correct) host.order(host.first, host.third);
  host.order(host.second, host.third);
  host.fill(host.third, host.a, 1);
}

void upload_on_another_stream(Host& host, bool correct) {
  must(driver().cuMemcpyHtoDAsync(host.a, host.pinned, Host::bytes, host.first));
  host.twice(correct ? host.first : host.second, host.b, host.a);
}

void download_on_another_stream(Host& host, bool correct) {
  host.fill(host.first, host.a, 1);
  must(driver().cuMemcpyDtoHAsync(host.pinned, host.a, Host::bytes, correct ? host.first : host.second));
}

void default_stream_and_a_non_blocking_one(Host& host, bool correct) {
  int result = 0;
  host.launch(correct ? nullptr : host.first, "tally", 2, Host::threads, host.a);
  must(driver().cuMemcpyDtoH(&result, host.a, sizeof result));
}

// In the twin, two streams add to the counter at once.
void counter_cleared_on_another_stream(Host& host, bool correct) {
  must(driver().cuMemsetD32Async(host.a, 0, 1, host.first));
  if (correct) host.order(host.first, host.second);
  host.launch(host.first, "tally", 2, Host::threads, host.a);
  host.launch(host.second, "tally", 2, Host::threads, host.a);
}

void freed_while_another_stream_uses_it(Host& host, bool correct) {
  CUdeviceptr scratch = 0;
  must(driver().cuMemAllocAsync(&scratch, Host::bytes, host.first));
  host.order(host.first, host.second);
  host.fill(host.second, scratch, 1);
  if (correct) host.order(host.second, host.first);
  must(driver().cuMemFreeAsync(scratch, host.first));
  must(driver().cuStreamSynchronize(host.second));
}

void pinned_buffer_rewritten_under_an_upload(Host& host, bool correct) {
  must(driver().cuMemcpyHtoDAsync(host.a, host.pinned, Host::bytes, host.first));
  if (correct) must(driver().cuStreamSynchronize(host.first));
  host.pinned[25] = 1;
}

void staging_buffer_shared_by_two_streams(Host& host, bool correct) {
  must(driver().cuMemcpyDtoHAsync(host.pinned, host.a, Host::bytes, host.first));
  if (correct) host.order(host.first, host.second);
  must(driver().cuMemcpyHtoDAsync(host.b, host.pinned, Host::bytes, host.second));
}

void constant_changed_under_a_kernel(Host& host, bool correct) {
  CUdeviceptr factor = 0;
  must(driver().cuModuleGetGlobal(&factor, nullptr, host.modules.back(), "factor"));
  host.launch(host.first, "scale", 2, Host::threads, host.a);
  must(driver().cuMemcpyHtoDAsync(factor, host.pinned, sizeof(int), correct ? host.first : host.second));
}

// In the twin, two streams set one flag.
void output_written_twice_with_the_same_values(Host& host, bool correct) {
  for (CUstream stream : {host.first, host.second}) {
    if (correct) host.launch(stream, "raise_flag", 2, Host::threads, host.b);
    if (!correct) host.twice(stream, host.b, host.a);
  }
}

void host_waits_for_the_wrong_stream(Host& host, bool correct) {
  host.fill(host.first, host.a, 1);
  host.fill(host.third, host.c, 1);
  must(driver().cuEventRecord(host.event, correct ? host.first : host.third));
  must(driver().cuEventSynchronize(host.event));
  host.twice(host.second, host.b, host.a);
}

void double_buffer_refilled_too_early(Host& host, bool correct) {
  for (CUdeviceptr chunk = 0; chunk < 4; ++chunk) {
    const CUdeviceptr stage = host.a + chunk % 2 * 512;
    if (correct && chunk == 2) host.order(host.second, host.first);
    must(driver().cuMemcpyHtoDAsync(stage, host.pinned, 512, host.first));
    host.order(host.first, host.second);
    host.twice(host.second, host.b + chunk * 512, stage);
  }
}

void graph_lacks_an_edge(Host& host, bool correct) {
  host.run_as_graph([&] {
    host.order(host.first, host.second);
    consumer_on_another_stream(host, correct);
    host.order(host.second, host.first);
  });
}

void graph_beside_another_stream(Host& host, bool correct) {
  host.run_as_graph([&] { host.fill(host.first, host.a, 1); });
  host.twice(correct ? host.first : host.second, host.b, host.a);
}

void gemm_on_another_stream(Host& host, bool correct) {
  Host::square(correct ? host.first : host.second, host.b, host.a);
  host.twice(host.first, host.c, host.b);
}

void gemm_output_overlaps_its_input(Host& host, bool correct) {
  Host::square(host.first, host.a + (correct ? 256 : 128), host.a);
}

void gemm_accumulates_into_fresh_memory(Host& host, bool correct) {
  Host::square(host.first, host.fresh, host.a, correct ? 0 : 1);
  host.twice(host.first, host.b, host.a);
}

void gemm_input_partly_written(Host& host, bool correct) {
  must(driver().cuMemsetD32Async(host.fresh, 0, correct ? 64 : 63, host.first));
  Host::square(host.first, host.a, host.fresh);
}

void upload_counts_elements_as_bytes(Host& host, bool correct) {
  must(driver().cuMemcpyHtoDAsync(host.fresh, host.pinned, correct ? 512 : 128, host.first));
  host.twice(host.first, host.a, host.fresh);
}

void device_copy_of_fresh_memory(Host& host, bool correct) {
  must(driver().cuMemcpyDtoDAsync(host.a + (correct ? 512 : 0), host.fresh, 512, host.first));
  host.twice(host.first, host.b, host.a);
}

/// For longer than the simulated GPU leaves work alone.
void take_a_pause() { std::this_thread::sleep_for(std::chrono::milliseconds(300)); }

int peek(const int& word) { return *static_cast<const volatile int*>(&word); }

/// Managed memory that nothing has written.
struct Managed {
  explicit Managed(std::size_t bytes) { must(driver().cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL)); }
  Managed(const Managed&) = delete;
  Managed& operator=(const Managed&) = delete;
  ~Managed() { driver().cuMemFree(address); }

  int* words() const { return reinterpret_cast<int*>(address); }

  CUdeviceptr address = 0;
};

// The old value is the same as the new one.
void host_reads_under_a_download(Host& host, bool correct) {
  must(driver().cuMemcpyDtoHAsync(host.pinned, host.a, Host::bytes, host.first));
  if (correct) must(driver().cuStreamSynchronize(host.first));
  must(peek(host.pinned[7]));
}

void host_reads_under_a_download_and_pauses(Host& host, bool correct) {
  host_reads_under_a_download(host, correct);
  take_a_pause();
}

void host_reads_under_a_download_of_a_graph(Host& host, bool correct) {
  host.run_as_graph([&] { must(driver().cuMemcpyDtoHAsync(host.pinned, host.a, Host::bytes, host.first)); });
  if (correct) must(driver().cuStreamSynchronize(host.first));
  must(peek(host.pinned[7]));
}

void host_uses_the_wrong_half_of_a_double_buffer(Host& host, bool correct) {
  constexpr std::size_t half = 1 << 16;
  const Managed halves(2 * half);
  CUdeviceptr source = 0;
  must(driver().cuMemAlloc(&source, half));
  must(driver().cuMemsetD8Async(source, 0, half, host.first));
  must(driver().cuMemcpyAsync(halves.address + half, source, half, host.first));
  must(peek(halves.words()[half / sizeof(int) - (correct ? 1 : 0)]));
  must(driver().cuMemFree(source));
}

// In the twin, the host polls the word until it has come.
void host_looks_once_at_a_downloaded_flag(Host& host, bool correct) {
  must(driver().cuMemsetD32Async(host.a, 1, Host::count, host.first));
  must(driver().cuMemcpyDtoHAsync(host.pinned, host.a, Host::bytes, host.first));
  while (peek(host.pinned[Host::count - 1]) == 0 && correct) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void pinned_buffer_rewritten_after_a_pause(Host& host, bool correct) {
  must(driver().cuMemcpyHtoDAsync(host.a, host.pinned, Host::bytes, host.first));
  take_a_pause();
  if (correct) must(driver().cuStreamSynchronize(host.first));
  host.pinned[25] = 1;
}

void pause_in_place_of_an_event(Host& host, bool correct) {
  const Managed values(Host::bytes);
  host.fill(host.first, values.address, 1);
  take_a_pause();
  if (correct) host.order(host.first, host.second);
  host.twice(host.second, host.b, values.address);
}

void pause_in_place_of_polling_a_flag(Host& host, bool correct) {
  host.fill(host.first, host.a, 1);
  host.launch(host.first, "raise_flag", 1, 1, host.pinned);
  if (!correct) take_a_pause();
  while (correct && peek(host.pinned[0]) == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  host.twice(host.second, host.b, host.a);
}

void managed_input_never_written(Host& host, bool correct) {
  const Managed values(Host::bytes);
  if (correct) std::fill_n(values.words(), Host::count, 0);
  host.twice(host.first, host.b, values.address);
}

void managed_input_filled_in_part(Host& host, bool correct) {
  const Managed values(Host::bytes);
  must(driver().cuMemsetD32Async(values.address, 1, correct ? 128 : 127, host.first));
  host.twice(host.first, host.b, values.address);
}

void managed_gemm_input_never_written(Host& host, bool correct) {
  const Managed matrix(Host::bytes);
  if (correct) std::fill_n(matrix.words(), Host::count, 0);
  Host::square(host.first, host.a, matrix.address);
}

std::function<void(bool)> on_host(void (*body)(Host&, bool)) {
  return [body](bool correct) {
    Host host;
    body(host, correct);
  };
}

}  // namespace

std::vector<Case> host_cases() {
  const std::string race = "race condition";
  const std::string fill = "host.cu:2 ";
  const std::string twice = "host.cu:3 ";
  return {
      {"consumer_on_another_stream", on_host(consumer_on_another_stream), {race, fill, twice, "stream1", "stream2"}},
      {"consumer_runs_first", on_host(consumer_runs_first), {race, fill, twice}},
      {"input_overwritten_by_another_stream", on_host(input_overwritten_by_another_stream), {race, fill, twice}},
      {"halves_overlap_by_one_element", on_host(halves_overlap_by_one_element), {race, "(offset 508)"}},
      {"memsets_overlap_by_one_byte", on_host(memsets_overlap_by_one_byte), {race, "(offset 101)", "cuMemsetD8Async"}},
      {"columns_overlap", on_host(columns_overlap), {race, "(offset 31)"}},
      {"event_recorded_too_early", on_host(event_recorded_too_early), {race, fill, twice}},
      {"one_of_two_readers_is_waited_for", on_host(one_of_two_readers_is_waited_for), {race, fill, twice}},
      {"upload_on_another_stream", on_host(upload_on_another_stream), {race, "cuMemcpyHtoDAsync", twice}},
      {"download_on_another_stream", on_host(download_on_another_stream), {race, "cuMemcpyDtoHAsync", fill}},
      {"default_stream_and_a_non_blocking_one",
       on_host(default_stream_and_a_non_blocking_one),
       {race, "cuMemcpyDtoH", "tally"}},
      {"counter_cleared_on_another_stream",
       on_host(counter_cleared_on_another_stream),
       {race, "cuMemsetD32Async", "tally"}},
      {"freed_while_another_stream_uses_it",
       on_host(freed_while_another_stream_uses_it),
       {race, "cuMemFreeAsync", fill}},
      {"pinned_buffer_rewritten_under_an_upload",
       on_host(pinned_buffer_rewritten_under_an_upload),
       {race, "pinned1 (offset 100)", "cuMemcpyHtoDAsync"}},
      {"staging_buffer_shared_by_two_streams",
       on_host(staging_buffer_shared_by_two_streams),
       {race, "pinned1", "cuMemcpyDtoHAsync", "cuMemcpyHtoDAsync"}},
      {"constant_changed_under_a_kernel",
       on_host(constant_changed_under_a_kernel),
       {race, "factor", "cuMemcpyHtoDAsync", "scale"}},
      {"output_written_twice_with_the_same_values", on_host(output_written_twice_with_the_same_values), {race, twice}},
      {"host_waits_for_the_wrong_stream", on_host(host_waits_for_the_wrong_stream), {race, fill, twice}},
      {"double_buffer_refilled_too_early",
       on_host(double_buffer_refilled_too_early),
       {race, "cuMemcpyHtoDAsync", twice}},
      {"graph_lacks_an_edge", on_host(graph_lacks_an_edge), {race, fill, twice, "graph"}},
      {"graph_beside_another_stream", on_host(graph_beside_another_stream), {race, fill, twice}},
      {"gemm_on_another_stream", on_host(gemm_on_another_stream), {race, "cublasSgemm", twice}},
      {"gemm_output_overlaps_its_input", on_host(gemm_output_overlaps_its_input), {"overlap", "cublasSgemm"}},
      {"gemm_accumulates_into_fresh_memory",
       on_host(gemm_accumulates_into_fresh_memory),
       {"uninitialized", "cublasSgemm"}},
      {"gemm_input_partly_written",
       on_host(gemm_input_partly_written),
       {"uninitialized", "cublasSgemm", "(offset 252)"}},
      {"upload_counts_elements_as_bytes",
       on_host(upload_counts_elements_as_bytes),
       {"uninitialized", twice, "offset 128 of"}},
      {"device_copy_of_fresh_memory", on_host(device_copy_of_fresh_memory), {"uninitialized", twice}},
  };
}

std::vector<Case> host_memory_cases() {
  const std::string download = "race condition between the host and a download";
  const std::string race = "race condition between operations";
  const std::string twice = "host.cu:3 ";
  return {
      {"host_reads_under_a_download", on_host(host_reads_under_a_download), {download, "pinned1", "cuMemcpyDtoHAsync"}},
      {"host_reads_under_a_download_and_pauses", on_host(host_reads_under_a_download_and_pauses), {download}},
      {"host_reads_under_a_download_of_a_graph", on_host(host_reads_under_a_download_of_a_graph), {download, "graph"}},
      {"host_uses_the_wrong_half_of_a_double_buffer",
       on_host(host_uses_the_wrong_half_of_a_double_buffer),
       {download, "managed1 (offset 65536)"}},
      {"host_looks_once_at_a_downloaded_flag", on_host(host_looks_once_at_a_downloaded_flag), {download}},
      {"pinned_buffer_rewritten_after_a_pause",
       on_host(pinned_buffer_rewritten_after_a_pause),
       {"the host and an upload", "(offset 100)"}},
      {"pause_in_place_of_an_event", on_host(pause_in_place_of_an_event), {race, "managed1", twice}},
      {"pause_in_place_of_polling_a_flag", on_host(pause_in_place_of_polling_a_flag), {race, twice}},
      {"managed_input_never_written", on_host(managed_input_never_written), {"uninitialized", "managed1", twice}},
      {"managed_input_filled_in_part", on_host(managed_input_filled_in_part), {"uninitialized", "offset 508 of"}},
      {"managed_gemm_input_never_written", on_host(managed_gemm_input_never_written), {"uninitialized", "cublasSgemm"}},
  };
}

}  // namespace corpus
