// Where libraries are found, and in what order.
#include "loader/host.hpp"

HOST_CASE("only the unversioned name") {
  skip_on_windows("Windows has one name");
  write_bytes("a/libcuda.so", fake(driver_name));
  expect_from(Library::driver, here("a/libcuda.so"));
}

HOST_CASE("spaces and letters beyond ASCII in a path") {
  use_path({"my Büro/ドライバ"});
  expect_from(Library::driver, driver("my Büro/ドライバ"));
}

#define DRIVER_HOME(folder)                              \
  HOST_CASE("a driver only in " folder) {                \
    skip_on_windows("this is a place on Linux");         \
    expect_from(Library::driver, driver("root" folder)); \
  }

DRIVER_HOME("/run/opengl-driver/lib")
DRIVER_HOME("/usr/local/nvidia/lib64")
DRIVER_HOME("/usr/lib/aarch64-linux-gnu/tegra")
DRIVER_HOME("/usr/lib64")

HOST_CASE("WSL's own driver wins over a native one on the path") {
  skip_on_windows("this is a place on Linux");
  driver("a", "crash=1");
  expect_from(Library::driver, driver("root/usr/lib/wsl/lib"));
}

HOST_CASE("on Windows the driver comes from System32, not from PATH") {
  if (!platform::is_windows) skip("this is Windows' rule");
  set_env("CUSHIM_SEARCH_PATH", std::nullopt);
  driver("a", "crash=1");
  expect_from(Library::driver, driver("root/Windows/System32"));
}

HOST_CASE("the working directory is never searched") {
  driver(".", "crash=1");
  for (const char* variable : {platform::library_path_variable, "CUSHIM_SEARCH_PATH"})
    set_env(variable, cat(here("a"), platform::list_separator, platform::list_separator));
  expect(Library::driver, "not_found");
}

HOST_CASE("ld.so.cache is read") {
  skip_on_windows("Windows has no such cache");
  const auto word = [](std::uint32_t value) { return std::string(reinterpret_cast<const char*>(&value), 4); };
  const std::string header = "glibc-ld.so.cache1.1" + word(1) + std::string(24, '\0');
  write_bytes("root/etc/ld.so.cache", header + word(0x303) + word(72 + 9) + word(72) + std::string(12, '\0') +
                                          "/odd/lib/" + driver_name + '\0');
  expect_from(Library::driver, driver("root/odd/lib"));
  CHECK(availability()->found_via == "ld.so.cache");
}

HOST_CASE("CUSHIM_SEARCH_PATH comes before the OS's order") {
  driver("a", "crash=1");
  set_env("CUSHIM_SEARCH_PATH", here("first"));
  expect_from(Library::driver, driver("first"));
}

HOST_CASE("an explicit path has no fallback") {
  driver("a");
  set_env("CUSHIM_DRIVER_PATH", here("nowhere"));
  expect(Library::driver, "not_found", {"CUSHIM_DRIVER_PATH", "does not exist"});
}

HOST_CASE("an explicit file may have any name") {
  write_bytes("odd/name.bin", fake(driver_name));
  set_env("CUSHIM_DRIVER_PATH", here("odd/name.bin"));
  expect_from(Library::driver, here("odd/name.bin"));
}

#define BLAS_HOME(variable, on_linux, on_windows)                                                       \
  HOST_CASE("cuBLAS only in " variable "'s " on_linux) {                                                \
    driver("a");                                                                                        \
    set_env(variable, here("prefix"));                                                                  \
    expect_from(Library::blas, blas(platform::is_windows ? "prefix/" on_windows : "prefix/" on_linux)); \
    CHECK(availability(Library::blas)->found_via == (variable));                                        \
  }

BLAS_HOME("CUDA_HOME", "lib64", "bin/x64")
BLAS_HOME("CUDA_PATH", "lib", "bin")
BLAS_HOME("CONDA_PREFIX", "lib", "Library/bin")
BLAS_HOME("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cublas/lib", "Lib/site-packages/nvidia/cublas/bin")
BLAS_HOME("VIRTUAL_ENV", "lib/python3.9/site-packages/nvidia/cu13/lib", "Lib/site-packages/nvidia/cu13/bin/x86_64")

HOST_CASE("cuDNN only in its wheel") {
  driver("a"), blas("a");
  set_env("VIRTUAL_ENV", here("venv"));
  expect_from(Library::dnn, dnn(platform::is_windows ? "venv/Lib/site-packages/nvidia/cudnn/bin"
                                                     : "venv/lib/python3.12/site-packages/nvidia/cudnn/lib"));
}

HOST_CASE("of several installed toolkits the newest is taken") {
  driver("a");
  const auto toolkit = [](const char* version) {
    return platform::is_windows ? cat("root/Program Files/NVIDIA GPU Computing Toolkit/CUDA/v", version, "/bin")
                                : cat("root/usr/local/cuda-", version, "/lib64");
  };
  blas(toolkit("12.9"), 120900);
  expect_from(Library::blas, blas(toolkit("12.10"), 121000));
}

HOST_CASE("toolkits of one version are taken by name, however the file system lists them") {
  skip_on_windows("this is a place on Linux");
  driver("a");
  const auto toolkit = [](const std::string& suffix) { return cat("root/usr/local/cuda-13.0-", suffix, "/lib64"); };
  for (const std::string& suffix : split("h c f b", " ")) blas(toolkit(suffix));
  const std::string first = blas(toolkit("a"));
  for (const std::string& suffix : split("g d i e", " ")) blas(toolkit(suffix));
  expect_from(Library::blas, first);
}

HOST_CASE("a copy that the host program has loaded is used, and no second one") {
  driver("a"), blas("a");
  const std::string own = blas("private");
  REQUIRE(platform::open_library(here("private/" + loader::versioned_name("cublasLt", 13))).handle);
  REQUIRE(platform::open_library(own).handle);
  CHECK(availability(Library::blas).value().path == own);
  CHECK_HAS(availability(Library::blas_lt).value().path, "private");
  if (platform::is_linux)
    CHECK_FALSE(contains(platform::read_file("/proc/self/maps", 1 << 20).value(), "/a/libcublas"));
}
