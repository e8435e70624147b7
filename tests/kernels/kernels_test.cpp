// with_kernel, launches, and faults.
#include "support/gpu.hpp"

namespace {

const auto do_nothing = [](const Kernel&, const Stream&) {};

std::string header_for(const Context& device) {
  return ptx_target(device.info().sm(), availability()->version).header();
}

}  // namespace

TEST_CASE_FIXTURE(Gpu, "a key is built once however many threads ask, and holds up no other key") {
  std::atomic<int> builds = 0;
  std::atomic<bool> other_done = false;
  on_threads(9, [&](int thread) {
    if (thread == 8) {
      CHECK(with_kernel("other", "add", build_add, do_nothing));
      other_done = true;
      return;
    }
    const auto slow = [&](const PtxTarget& target) {
      ++builds;
      wait_for(other_done);
      return build_add(target);
    };
    CHECK(with_kernel("slow", "add", slow, [&](const Kernel&, const Stream&) { return current_context(); }).value() ==
          device.native());
  });
  CHECK(builds == 1);
}

TEST_CASE_FIXTURE(Gpu, "the body may call with_kernel, and its value or error comes back unchanged") {
  const Buffer value = Buffer::from(Floats{1}).value();
  CHECK(with_kernel("add", "add", build_add, [&](auto&, auto&) { return add_to(value, 2); }));
  CHECK(value.to_vector<float>().value() == Floats{3});
  const auto failed = with_kernel("add", "add", build_add, [](auto&, auto&) -> Result<int> {
    return Error(Reason::too_old, Library::dnn, "mine", "", 5);
  });
  CHECK(explanation(failed) == "dnn: too_old: mine");
  CHECK_HAS(explanation(with_kernel("add", "sub", build_add, do_nothing)),
            "invalid_argument: the module has no entry named \"sub\"");
}

TEST_CASE_FIXTURE(Gpu, "a failure is cached with the compiler's log, and an exception is not") {
  int builds = 0;
  const auto broken = [&](const PtxTarget& target) {
    ++builds;
    return target.header() + ".entry k() {\nfrobnicate;\n}";
  };
  for (int i = 0; i < 2; ++i) {
    const auto result = with_kernel("broken", "k", broken, do_nothing);
    CHECK(outcome(result) == "compile_failed");
    CHECK_HAS(explanation(result), "line 5");
  }
  CHECK(builds == 1);
  CHECK_THROWS((void)with_kernel(
      "add", "add", [](const PtxTarget&) -> std::string { throw std::runtime_error("no"); }, do_nothing));
  CHECK(with_kernel("add", "add", build_add, do_nothing));
  const auto circular = [](const PtxTarget&) -> Result<std::string> {
    return with_kernel("loop", "add", build_add, do_nothing).error();
  };
  CHECK_HAS(explanation(with_kernel("loop", "add", circular, do_nothing)), "asks for that same key");
  CHECK_HAS(explanation(Kernel::load(device, "\177ELF\2\1", "k")), "cut short");
}

TEST_CASE_FIXTURE(Gpu, "a launch checks its arguments and its shape") {
  if (is_simulated()) expect_output("kernel add is not launched");
  const Kernel kernel = Kernel::load(device, header_for(device) + add_ptx, "add").value();
  const Buffer value = Buffer::allocate(4).value();
  const Stream stream = device.stream();
  CHECK_HAS(explanation(kernel.launch(stream, {-1, 1}, value, 1.0F)), "grid (-1, 1, 1)");
  CHECK(outcome(kernel.launch(stream, {1, 2048}, value, 1.0F)) == "invalid_argument");
  CHECK(outcome(kernel.launch(stream, {1, 1, 1 << 20}, value, 1.0F)) == "invalid_argument");
  if (CUDA_VERSION < 12040 && is_simulated()) skip("these headers give the simulated driver no cuFuncGetParamInfo");
  CHECK_HAS(explanation(kernel.launch(stream, {1, 1}, value)), "add takes 2 argument(s), and was given 1");
  CHECK_HAS(explanation(kernel.launch(stream, {1, 1}, value, 1.0)), "argument 1 of add takes 4 bytes, and was given 8");
}

TEST_CASE_FIXTURE(Gpu, "a launch opts in to large shared memory") {
  const Kernel kernel = Kernel::load(device, header_for(device) + R"(
.extern .shared .align 4 .b8 pool[];
.entry k(.param .u64 out) { .reg .b32 %v; .reg .b64 %at;
  st.volatile.shared.u32 [pool+59996], 42; ld.volatile.shared.u32 %v, [pool+59996]; ld.param.u64 %at, [out]; st.u32 [%at], %v; })",
                                     "k")
                            .value();
  const Buffer out = Buffer::allocate(4).value();
  REQUIRE_OK(kernel.launch(device.stream(), {1, 1, 60000}, out));
  CHECK(out.to_vector<int>().value() == Ints{42});
}

TEST_CASE_FIXTURE(Gpu, "CUDA C++ runs, with headers, options and name expressions") {
  need(Library::nvrtc);
  const CudaSource source{
      "#include \"step.h\"\ntemplate <class T> __global__ void bump(T* x) { x[threadIdx.x] += STEP * SCALE; }",
      {"-DSCALE=3"},
      {{"step.h", "#define STEP 2"}},
      {"bump<int>"}};
  const Buffer values = Buffer::from(Ints{1, 2}).value();
  REQUIRE_OK(with_kernel("bump", "bump<int>", source, [&](const Kernel& kernel, const Stream& stream) {
    return kernel.launch(stream, {1, 2}, values);
  }));
  CHECK(values.to_vector<int>().value() == Ints{7, 8});
  CHECK(contains(read_bytes("cache/" + platform::list_folder("cache").at(0)), "\177ELF") == !is_simulated());
  CHECK_HAS(explanation(with_kernel("bad", "k", CudaSource{"oops"}, do_nothing)), "kernel.cu");
}

TEST_CASE_FIXTURE(Gpu, "a fatbin loads") {
  const Kernel kernel = Kernel::load(device, read_bytes(built("FATBIN")), "triple").value();
  const Buffer values = Buffer::from(Ints{1, 2}).value();
  REQUIRE_OK(kernel.launch(device.stream(), {1, 2}, values));
  CHECK(values.to_vector<int>().value() == Ints{3, 6});
}

TEST_CASE_FIXTURE(Gpu, "after a kernel's fault the device answers context_lost, and names the first fault") {
  allow_output();
  REQUIRE_OK(with_kernel("add", "add", build_add, [](const Kernel& kernel, const Stream& stream) {
    return kernel.launch(stream, {1, 1}, std::uint64_t{64}, 1.0F);
  }));
  CHECK(outcome(device.stream().synchronize()) == "context_lost");
  for (const std::string& text : {explanation(context()), explanation(blas_lt()), explanation(Buffer::allocate(4)),
                                  explanation(device.create_stream())}) {
    CHECK_HAS(text,
              "context_lost: device 0's context is lost; the first fault: cuStreamSynchronize failed with "
              "CUDA_ERROR_ILLEGAL_ADDRESS");
  }
}

TEST_CASE_FIXTURE(Gpu, "each source that differs gets its own kernel under one key") {
  need(Library::nvrtc);
  const CudaSource first{"#include \"n.h\"\nextern \"C\" __global__ void k(int* x) { *x = *x * 10 + N + M; }",
                         {"-DM=0"},
                         {{"n.h", "#define N 1"}}};
  std::vector<CudaSource> sources(5, first);
  sources[1].options = {"-DM=1"};
  sources[2].headers["n.h"] = "#define N 3";
  sources[3].code = replaced(first.code, "+ M", "+ 3");
  const Buffer digits = Buffer::from(Ints{0}).value();
  std::set<CUfunction> kernels;
  for (const CudaSource& source : sources) {
    REQUIRE_OK(with_kernel("one key", "k", source, [&](const Kernel& kernel, const Stream& stream) {
      kernels.insert(kernel.native());
      return kernel.launch(stream, {1, 1}, digits);
    }));
  }
  CHECK(digits.to_vector<int>().value() == Ints{12341});
  CHECK(kernels.size() == 4);
}

TEST_CASE_FIXTURE(Gpu, "a list of arguments keeps its temporaries, and follows its variables") {
  const Kernel kernel = Kernel::load(device, header_for(device) + add_ptx, "add").value();
  const Buffer values = Buffer::from(Floats{1, 2}).value();
  std::vector<std::vector<KernelArgument>> lists;
  float term = 0;
  lists.push_back({values, term});
  for (const std::size_t i : {0, 1}) lists.push_back({values.view(4 * i, 4).value(), static_cast<float>(10 + 10 * i)});
  term = 100;
  for (const auto& list : lists) REQUIRE_OK(kernel.launch_with(device.stream(), {1, 1}, list));
  CHECK(values.to_vector<float>().value() == Floats{111, 22});
}

TEST_CASE_FIXTURE(Gpu, "PTX with a byte-order mark loads") {
  CHECK(explanation(Kernel::load(device, "\xef\xbb\xbf" + header_for(device) + add_ptx, "add")) == "ok");
}

TEST_CASE_FIXTURE(Gpu, "code that is not PTX as it stands gets a hint") {
  allow_output();
  CHECK_HAS(explanation(Kernel::load(device, "__global__ void k() {}", "k")), "CudaSource");
  CHECK_HAS(explanation(Kernel::load(device, add_ptx, "add")), "PtxTarget::header()");
}
