// Libraries, kernels, functions and the linker. The real driver and the simulated one must both pass.
#include <set>

#include "support/gpu.hpp"

namespace {

const std::string ptx_start = ".version 8.0\n.target sm_75\n.address_size 64\n";

const std::string counting_ptx = ptx_start + R"(
.visible .global .u32 count = 7;
.global .u32 hidden = 1;
.visible .global .attribute(.managed) .u32 total = 3;
.visible .entry bump(.param .u32 step, .param .u8 unused) .maxntid 128 {
  .reg .b32 %step;
  ld.param.u32 %step, [step];
  red.global.add.u32 [count], %step;
  red.global.add.u32 [total], %step;
}
.entry idle() { ret; }
.visible .func helper() { ret; }
)";

int value_at(CUdeviceptr address) {
  int value = -1;
  MUST(cu().cuCtxSynchronize());
  MUST(cu().cuMemcpyDtoH(&value, address, sizeof value));
  return value;
}

int load_library(CUlibrary& library, const std::string& image) {
  return cu().cuLibraryLoadData(&library, image.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
}

struct CountingLibrary : Gpu {
  CountingLibrary() {
    allow_output();
    MUST(cu().cuCtxSetCurrent(device.native()));
    MUST(load_library(library, counting_ptx));
    MUST(cu().cuLibraryGetKernel(&kernel, library, "bump"));
  }
  CountingLibrary(const CountingLibrary&) = delete;
  CountingLibrary& operator=(const CountingLibrary&) = delete;
  ~CountingLibrary() { cu().cuLibraryUnload(library); }

  CUfunction function() const {
    CUfunction found = nullptr;
    MUST(cu().cuKernelGetFunction(&found, kernel));
    return found;
  }

  void bump(int step) const {
    char unused = 0;
    void* arguments[] = {&step, &unused};
    MUST(cu().cuLaunchKernel(reinterpret_cast<CUfunction>(kernel), 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  }

  int variable(const char* name) const {
    CUdeviceptr address = 0;
    MUST(cu().cuLibraryGetGlobal(&address, nullptr, library, name));
    return value_at(address);
  }

  int attribute(CUfunction_attribute which) const {
    int value = -2;
    MUST(cu().cuFuncGetAttribute(&value, which, function()));
    return value;
  }

  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
};

struct Link : Gpu {
  Link() {
    allow_output();
    MUST(cu().cuCtxSetCurrent(device.native()));
    MUST(cu().cuLinkCreate(2, options, values, &state));
  }
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;
  ~Link() { cu().cuLinkDestroy(state); }

  int add(const std::string& body, CUjitInputType type = CU_JIT_INPUT_PTX) const {
    std::string text = ptx_start + body;
    return cu().cuLinkAddData(state, type, text.data(), text.size() + 1, "part", 0, nullptr, nullptr);
  }

  int complete() { return cu().cuLinkComplete(state, &cubin, &size); }

  /// Runs the kernel k from a copy of the result, and gives the variable `result`.
  int run() {
    MUST(complete());
    const std::string copy(static_cast<const char*>(cubin), size);
    CHECK(copy.starts_with("\177ELF"));
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    CUdeviceptr result = 0;
    MUST(cu().cuModuleLoadData(&module, copy.data()));
    MUST(cu().cuModuleGetFunction(&function, module, "k"));
    MUST(cu().cuModuleGetGlobal(&result, nullptr, module, "result"));
    MUST(cu().cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
    const int value = value_at(result);
    MUST(cu().cuModuleUnload(module));
    return value;
  }

  char log[1024] = {};
  CUjit_option options[2] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[2] = {log, reinterpret_cast<void*>(sizeof log)};
  CUlinkState state = nullptr;
  void* cubin = nullptr;
  std::size_t size = 0;
};

const std::string calls_get = R"(
.extern .func (.param .b32 r) get();
.visible .global .u32 result;
.visible .entry k() { .reg .b32 %r; .param .b32 r; call (r), get; ld.param.b32 %r, [r]; st.global.u32 [result], %r; }
)";

std::string defines_get(std::string_view linkage, int value) {
  return cat(linkage, " .func (.param .b32 r) get() { st.param.b32 [r], ", value, "; ret; }\n");
}

}  // namespace

TEST_CASE_FIXTURE(CountingLibrary, "a library's kernel is launched by its own handle") {
  bump(5);
  CHECK(variable("count") == 12);
  CHECK(variable("hidden") == 1);

  CUmodule module = nullptr;
  CUfunction by_name = nullptr;
  MUST(cu().cuLibraryGetModule(&module, library));
  MUST(cu().cuModuleGetFunction(&by_name, module, "bump"));
  CHECK(by_name == function());
  CHECK(cu().cuModuleUnload(module) == CUDA_ERROR_NOT_PERMITTED);
  CHECK(cu().cuLibraryGetKernel(&kernel, library, "helper") == CUDA_ERROR_NOT_FOUND);
}

TEST_CASE_FIXTURE(CountingLibrary, "each context has a library's variables anew, but for the managed ones") {
  CUdeviceptr total = 0;
  CHECK(cu().cuLibraryGetManaged(&total, nullptr, library, "count") == CUDA_ERROR_NOT_FOUND);
  MUST(cu().cuLibraryGetManaged(&total, nullptr, library, "total"));
  bump(10);
  CHECK(variable("count") == 17);

  CUcontext other = nullptr;
#if CUDA_VERSION >= 13000
  MUST(cu().cuCtxCreate(&other, nullptr, 0, 0));
#else
  MUST(cu().cuCtxCreate(&other, 0, 0));
#endif
  bump(100);
  CHECK(variable("count") == 107);
  MUST(cu().cuCtxDestroy(other));

  CHECK(variable("count") == 17);
  CHECK(*reinterpret_cast<const int*>(total) == 113);
}

TEST_CASE_FIXTURE(CountingLibrary, "a library needs no context until its code does") {
  MUST(cu().cuCtxSetCurrent(nullptr));
  CUlibrary second = nullptr;
  CUkernel idle = nullptr;
  CUfunction function = nullptr;
  int threads = 0;
  MUST(load_library(second, counting_ptx));
  MUST(cu().cuLibraryGetKernel(&idle, second, "idle"));
  MUST(cu().cuKernelGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, idle, 0));
  CHECK(threads == 1024);
  CHECK(cu().cuKernelGetFunction(&function, idle) == CUDA_ERROR_INVALID_CONTEXT);
  MUST(cu().cuLibraryUnload(second));
  MUST(cu().cuCtxSetCurrent(device.native()));
}

TEST_CASE_FIXTURE(CountingLibrary, "a library's code is refused when it is first asked for") {
  const std::pair<std::string, int> images[] = {{"hello", CUDA_ERROR_INVALID_IMAGE},
                                                {ptx_start + ".entry k() { oops; }", CUDA_ERROR_INVALID_PTX}};
  for (const auto& [image, status] : images) {
    CUlibrary bad = nullptr;
    CUmodule module = nullptr;
    MUST(load_library(bad, image));
    CHECK(cu().cuLibraryGetKernel(&kernel, bad, "k") == status);
    CHECK(cu().cuLibraryGetModule(&module, bad) == status);
    MUST(cu().cuLibraryUnload(bad));
  }
  CUlibrary missing = nullptr;
  CHECK(cu().cuLibraryLoadFromFile(&missing, "no such file", nullptr, nullptr, 0, nullptr, nullptr, 0) ==
        CUDA_ERROR_FILE_NOT_FOUND);
}

TEST_CASE_FIXTURE(CountingLibrary, "what is set on a function goes before what is set on its kernel") {
  constexpr auto shared = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  MUST(cu().cuKernelSetAttribute(shared, 60000, kernel, 0));
  CHECK(attribute(shared) == 60000);
  MUST(cu().cuKernelSetAttribute(shared, 50000, kernel, 0));
  CHECK(attribute(shared) == 50000);
  MUST(cu().cuFuncSetAttribute(function(), shared, 1000));
  MUST(cu().cuKernelSetAttribute(shared, 2000, kernel, 0));
  CHECK(attribute(shared) == 1000);

  int value = 0;
  MUST(cu().cuKernelGetAttribute(&value, shared, kernel, 0));
  CHECK(value == 2000);
  CHECK(cu().cuKernelSetAttribute(shared, 1 << 20, kernel, 0) == CUDA_ERROR_INVALID_VALUE);
  CHECK(cu().cuKernelSetAttribute(shared, 0, kernel, 999) == CUDA_ERROR_INVALID_DEVICE);
  CHECK(cu().cuFuncGetAttribute(&value, shared, reinterpret_cast<CUfunction>(kernel)) == CUDA_ERROR_INVALID_HANDLE);
}

TEST_CASE_FIXTURE(CountingLibrary, "a function's attributes") {
  CHECK(attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) == 128);
  CHECK(attribute(CU_FUNC_ATTRIBUTE_PTX_VERSION) == 75);
  CHECK(cu().cuFuncSetAttribute(function(), CU_FUNC_ATTRIBUTE_NUM_REGS, 1) == CUDA_ERROR_INVALID_VALUE);
  MUST(cu().cuFuncSetCacheConfig(function(), CU_FUNC_CACHE_PREFER_SHARED));
  CHECK(attribute(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) == -1);
  if (attribute(CU_FUNC_ATTRIBUTE_BINARY_VERSION) < 90) return;
  MUST(cu().cuFuncSetAttribute(function(), CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 2));
  CHECK(attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH) == 2);
  CHECK(attribute(CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET) == 0);
  CHECK(cu().cuFuncSetAttribute(function(), CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, -1) == CUDA_ERROR_INVALID_VALUE);
}

#if CUDA_VERSION >= 12050
TEST_CASE_FIXTURE(CountingLibrary, "kernels are listed and described") {
  unsigned count = 0;
  CUkernel kernels[3] = {};
  MUST(cu().cuLibraryGetKernelCount(&count, library));
  MUST(cu().cuLibraryEnumerateKernels(kernels, 3, library));
  REQUIRE(count == 2);
  CHECK(kernels[2] == nullptr);

  CUmodule module = nullptr;
  CUfunction functions[2] = {};
  MUST(cu().cuFuncGetModule(&module, function()));
  MUST(cu().cuModuleEnumerateFunctions(functions, 2, module));
  std::multiset<std::string> names;
  for (unsigned index = 0; index < count; ++index) {
    const char* name = nullptr;
    MUST(cu().cuKernelGetName(&name, kernels[index]));
    names.insert(name);
    MUST(cu().cuFuncGetName(&name, functions[index]));
    names.insert(name);
  }
  CHECK(names == std::multiset<std::string>{"bump", "bump", "idle", "idle"});

  std::size_t offset = 0;
  std::size_t size = 0;
  CUlibrary owner = nullptr;
  MUST(cu().cuKernelGetParamInfo(kernel, 1, &offset, &size));
  CHECK(offset == 4);
  CHECK(size == 1);
  CHECK(cu().cuKernelGetParamInfo(kernel, 2, &offset, &size) == CUDA_ERROR_INVALID_VALUE);
  MUST(cu().cuKernelGetLibrary(&owner, kernel));
  CHECK(owner == library);
}
#endif

TEST_CASE_FIXTURE(Link, "linked inputs share their visible names and keep their own") {
  MUST(add(calls_get + ".global .u32 own = 1;\n.func min() { ret; }\n.visible .global .u32 base = 40;"));
  MUST(add(R"(.extern .global .u32 base;
    .global .u32 own = 2;
    .func (.param .b32 r) min() { .reg .b32 %r; ld.global.u32 %r, [own]; min.u32 %r, %r, 9; st.param.b32 [r], %r; ret; }
    .visible .func (.param .b32 r) get() {
      .reg .b32 %r<2>;
      { .param .b32 p; call (p), min; ld.param.b32 %r0, [p]; }
      ld.global.u32 %r1, [base]; add.u32 %r0, %r0, %r1; st.param.b32 [r], %r0; ret;
    })"));
  CHECK(run() == 42);
  CHECK(add("") == CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE_FIXTURE(Link, "an array's index counts elements, and may be a register") {
  MUST(add(R"(.extern .global .u64 table[4];
    .visible .global .u32 result;
    .visible .entry k() {
      .shared .u32 s[4]; .reg .b32 %r, %i; .reg .b64 %l;
      mov.u32 %i, %ntid.x;
      ld.global.u64 %l, table[%i]; cvt.u32.u64 %r, %l; st.shared.u32 s[%i + 2], %r;
      ld.global.u64 %l, table[3]; cvt.u32.u64 %r, %l; ld.shared.u32 %i, [s + 12];
      add.u32 %r, %r, %i; st.global.u32 [result], %r;
    }
    .visible .global .u64 table[4] = {1, 40, 100, 2};)"));
  CHECK(run() == 42);
}

TEST_CASE_FIXTURE(Link, "an alias is called before it is named as one") {
  MUST(add(defines_get("", 42) + R"(.func (.param .b32 r) other();
    .visible .global .u32 result;
    .visible .entry k() { .reg .b32 %r; .param .b32 r; call (r), other; ld.param.b32 %r, [r]; st.global.u32 [result], %r; }
    .alias other, get;)"));
  CHECK(run() == 42);
}

TEST_CASE_FIXTURE(Link, "a visible definition goes before weak ones") {
  MUST(add(defines_get(".weak", 1)));
  MUST(add(calls_get));
  MUST(add(defines_get(".visible", 2)));
  MUST(add(defines_get(".weak", 3)));
  CHECK(run() == 2);
}

TEST_CASE_FIXTURE(Link, "a name that no input defines is in the linker's log") {
  MUST(add(calls_get));
  CHECK(complete() == CUDA_ERROR_INVALID_SOURCE);
  CHECK_HAS(log, "'get'");
}

TEST_CASE_FIXTURE(Link, "a name that is defined twice is in the linker's log") {
  MUST(add(calls_get));
  MUST(add(defines_get(".visible", 1)));
  add(defines_get(".visible", 2));  // a real driver refuses it here too
  CHECK(complete() == CUDA_ERROR_INVALID_SOURCE);
  CHECK_HAS(log, "ultiple definition of 'get'");
}

TEST_CASE_FIXTURE(Link, "an input is checked as it is added") {
  CHECK(add(".entry k() { oops; }") == CUDA_ERROR_INVALID_PTX);
  CHECK_HAS(log, "line 4");
  CHECK(add("", CU_JIT_INPUT_LIBRARY) != CUDA_SUCCESS);
}
