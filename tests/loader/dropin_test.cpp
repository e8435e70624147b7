// What the tables and the drop-in get from the loader.
#include "loader/dropin.hpp"

#include "cushim/cushim.h"
#include "loader/exports.hpp"
#include "loader/host.hpp"

namespace {

struct Compilers : Host {
  /// The options that reach the library, when a table's slot is called with these.
  static std::string passed_on(Library which, std::vector<const char*> options) {
    const char* name = which == Library::nvrtc ? "nvrtcCompileProgram" : "__nvJitLinkCreate_12_0";
    void* function = detail::find_export(which, name).function;
    REQUIRE(function);
    const auto call = reinterpret_cast<int (*)(void*, int, const char* const*)>(function);
    fs::remove("events");
    call(nullptr, static_cast<int>(options.size()), options.data());
    return events();
  }
};

std::string reason_missing(Library library) {
  const std::optional<Error> why = loader::why_missing(library);
  return why ? std::string(to_string(why->reason())) : "present";
}

}  // namespace

TEST_CASE_FIXTURE(Compilers, "a compiler's cache, which would start a driver, is off until cushim has started one") {
  driver("a");
  nvrtc("a");
  library(Library::jit_link, "a", 12, "version=120500");
  CHECK(passed_on(Library::nvrtc, {}) == "--no-cache ");
  CHECK(passed_on(Library::nvrtc, {"-no-cache", "-G"}) == "-no-cache -G ");
  CHECK(passed_on(Library::jit_link, {"-arch=sm_80"}) == "-arch=sm_80 -no-cache ");
  REQUIRE(is_available());
  CHECK(passed_on(Library::nvrtc, {"-G"}) == "-G ");
  CHECK(passed_on(Library::jit_link, {"-arch=sm_80"}) == "-arch=sm_80 ");
}

TEST_CASE_FIXTURE(Compilers, "it stays off beside a driver that was refused") {
  cut_short(driver("a"));
  nvrtc("a");
  REQUIRE_FALSE(is_available());
  CHECK(passed_on(Library::nvrtc, {"-G"}) == "-G --no-cache ");
}

TEST_CASE_FIXTURE(Compilers, "a compiler from before that cache gets no option that it would refuse") {
  nvrtc("a", 12);
  library(Library::jit_link, "a", 12);
  CHECK(passed_on(Library::nvrtc, {"-G"}) == "-G ");
  CHECK(passed_on(Library::jit_link, {"-G"}) == "-G ");
}

TEST_CASE_FIXTURE(Host, "cudart is loaded after the driver, and tells its version") {
  driver("a");
  expect_from(Library::cudart, library(Library::cudart, "a", 12, "version=12080"));
  CHECK(availability(Library::cudart)->version == Version{12, 8});
  CHECK(is_mapped(driver_name));
}

TEST_CASE_FIXTURE(Host, "cudart is not loaded beside a driver that was refused") {
  cut_short(driver("a"));
  const std::string path = library(Library::cudart, "a", 13);
  expect(Library::cudart, "needs_driver");
  CHECK_FALSE(is_mapped(platform::file_name(path)));
}

TEST_CASE_FIXTURE(Host, "only the cudart of the program's own major will do") {
  driver("a");
  library(Library::cudart, "a", 13);
  loader::use_cudart_major(12);
  CHECK(reason_missing(Library::cudart) == "not_found");
  const std::string own = library(Library::cudart, "b", 12, "version=12080");
  CHECK(availability(Library::cudart).value().path == own);
}

TEST_CASE_FIXTURE(Host, "a cudart of another major that was loaded first is missing") {
  driver("a");
  library(Library::cudart, "a", 13);
  REQUIRE(is_available(Library::cudart));
  loader::use_cudart_major(12);
  CHECK(reason_missing(Library::cudart) == "version_mismatch");
}

TEST_CASE_FIXTURE(Host, "whether a library is missing is found out once, and without loading it") {
  driver("a");
  const std::string path = blas("a");
  nvrtc("a");
  set_env("CUSHIM_DISABLE", "nvrtc");
  REQUIRE(is_available());
  CHECK(reason_missing(Library::blas) == "present");
  CHECK(reason_missing(Library::nvrtc) == "disabled");
  CHECK_FALSE(is_mapped(platform::file_name(path)));
  fs::remove(path);
  CHECK(reason_missing(Library::blas) == "present");
}

TEST_CASE_FIXTURE(Host, "a stand-in that only refuses is present, and one that is left out is missing") {
  if (!CUSHIM_HAVE_FFT) skip("cuFFT is compiled out");
  set_env("CUSHIM_DRIVER_PATH", built("STUBS"));
  set_env("CUSHIM_SIM_WITHOUT", "dnn");
  REQUIRE(is_available());
  CHECK(reason_missing(Library::fft) == "present");
  CHECK(reason_missing(Library::dnn) == "not_found");
}

TEST_CASE_FIXTURE(Host, "the drop-in's refusal is the C API's reason for the driver and cudart") {
  driver("a");
  loader::record_dropin_refusal(Error(Reason::not_found, Library::blas, "no cuBLAS"));
  CHECK(std::string(cushim_reason(CUSHIM_DRIVER)) == "not_found");
  char* message = cushim_message(CUSHIM_CUDART);
  CHECK(std::string(message) == "no cuBLAS");
  cushim_free(message);
  loader::record_dropin_refusal(std::nullopt);
  CHECK_FALSE(cushim_reason(CUSHIM_DRIVER));
}

TEST_CASE_FIXTURE(Host, "a library is optional by the options or by a call") {
  CHECK(cushim_allow_missing(CUSHIM_DNN) == 1);
  CHECK(cushim_allow_missing(-1) == 0);
  REQUIRE_OK(configure({.optional = {Library::fft}}));
  CHECK(loader::optional_libraries() == (loader::bit_of(Library::dnn) | loader::bit_of(Library::fft)));
}
