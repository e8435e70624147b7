// The libraries beyond the first five.
#include "cushim/cushim.h"
#include "loader/host.hpp"

namespace {

struct Toolkits : Host {
  /// cuSOLVER, its cuSPARSE and their nvJitLink, each in the folder that `place` gives for its wheel's name.
  template <class Place>
  static std::string solver_set(int cuda, const Place& place) {
    const std::string jit_link = library(Library::jit_link, place("nvjitlink"), cuda);
    const std::string sparse = library(Library::sparse, place("cusparse"), 12,
                                       cuda == 13 ? "version=120603" : "version=120510", platform::file_name(jit_link));
    return library(Library::solver, place("cusolver"), cuda - 1, cat("version=", cuda - 1, "0004"),
                   platform::file_name(sparse));
  }

  static std::string solver_set_in(const std::string& folder, int cuda) {
    return solver_set(cuda, [&](const char*) { return folder; });
  }

  static std::string mapped(Library which, int major) {
    return platform::mapped_library(loader::file_name_of(which, major)).value_or("not mapped");
  }
};

}  // namespace

TEST_CASE_FIXTURE(Toolkits,
                  "cuSOLVER 12 gets the cuSPARSE of CUDA 13, though CUDA 12's has the same soname and comes first") {
  driver("a");
  solver_set_in("a", 12);
  fs::remove("a/" + loader::file_name_of(Library::solver, 11));
  expect_from(Library::solver, solver_set_in("b", 13));
  CHECK(mapped(Library::sparse, 12) == here("b/" + loader::file_name_of(Library::sparse, 12)));
  CHECK(availability(Library::sparse)->version == Version{12, 6, 3});
}

TEST_CASE_FIXTURE(Toolkits, "cuSOLVER follows a cuSPARSE that is already in the process") {
  driver("a");
  const std::string older = solver_set_in("a", 12);
  solver_set_in("b", 13);
  REQUIRE(is_available(Library::sparse));
  use_path({"b", "a"});
  CHECK(availability(Library::solver).value().path == older);
}

TEST_CASE_FIXTURE(Toolkits, "on a 12 driver the set comes from the cu12 wheels, each in its own folder") {
  driver("a", "version=12080");
  solver_set_in("a", 13);
  set_env("PYTHONPATH", here("site"));
  expect_from(Library::solver, solver_set(12, [](const char* package) { return wheel("site", package); }));
  CHECK_HAS(mapped(Library::jit_link, 12), "nvjitlink");
  CHECK(mapped(Library::jit_link, 13) == "not mapped");
}

TEST_CASE_FIXTURE(Toolkits, "cuSPARSE without its nvJitLink") {
  driver("a");
  solver_set_in("a", 13);
  fs::remove("a/" + loader::file_name_of(Library::jit_link, 13));
  expect(Library::sparse, "missing_dependency", {loader::file_name_of(Library::jit_link, 13)});
}

TEST_CASE_FIXTURE(Toolkits, "cuRAND's CUDA is told by its version, since every one has the same soname") {
  driver("a", "version=12080");
  library(Library::rand, "a", 10, "version=100400");
  CHECK_HAS(doctor_on(Library::rand), "is for CUDA 13");
  expect_from(Library::rand, library(Library::rand, "b", 10, "version=100310"));
}

TEST_CASE_FIXTURE(Toolkits, "NCCL's CUDA is told by its wheel") {
  driver("a", "version=12080");
  library(Library::nccl, wheel("site", "nccl"), 2);
  fs::create_directories("site/nvidia_nccl_cu13-2.28.9.dist-info");
  set_env("PYTHONPATH", here("site"));
  expect(Library::nccl, "version_mismatch", {"is for CUDA 13"});
}

TEST_CASE_FIXTURE(Toolkits, "cuFFT gets the nvJitLink of the next wheel, which it opens late") {
  driver("a");
  const std::string own = library(Library::jit_link, wheel("site", "nvjitlink"), 12);
  set_env("CUSHIM_FFT_PATH", library(Library::fft, wheel("site", "cufft"), 11, "version=110401"));
  CHECK(availability(Library::fft).value().version == Version{11, 4, 1});
  CHECK(mapped(Library::jit_link, 12) == own);
}

TEST_CASE_FIXTURE(Toolkits, "NVML and nvJitLink start no driver") {
  driver("a");
  library(Library::nvml, "a", 1);
  library(Library::jit_link, "a", 12);
  const Report found = report({Library::nvml, Library::jit_link});
  CHECK(found[Library::nvml].info.value().version == Version{580, 65, 6});
  CHECK(cushim_is_available(CUSHIM_JIT_LINK) == 1);
  CHECK(cushim_has_function(CUSHIM_JIT_LINK, "nvJitLinkCreate") == 1);
  CHECK(found[Library::driver].located_only);
  CHECK_FALSE(is_mapped(driver_name));
}

TEST_CASE_FIXTURE(Toolkits, "an NVML that does not suit the kernel module is unavailable") {
  library(Library::nvml, "a", 1, "init=18");
  expect(Library::nvml, "version_mismatch", {"nvmlInit: 18"});
}

TEST_CASE_FIXTURE(Toolkits, "a report locates the further libraries, and loads those that it is given") {
  driver("a");
  const std::string path = library(Library::fft, "a", 12, "version=120001");
  const Report located = report();
  CHECK(located[Library::fft].info.value().path == path);
  CHECK(located[Library::fft].located_only);
  CHECK_HAS(located.to_text(), "and not loaded");
  CHECK_FALSE(is_mapped(platform::file_name(path)));
  CHECK(report({Library::fft})[Library::fft].info.value().version == Version{12, 0, 1});
}
