// Where libraries are found, and in what order.
#include "loader/host.hpp"

#ifdef _WIN32
#include "platform/windows/win32.hpp"
#endif

TEST_CASE_FIXTURE(Host, "only the unversioned name") {
  skip_on_windows("Windows has one name");
  write_bytes("a/libcuda.so", fake(driver_name));
  expect_from(Library::driver, here("a/libcuda.so"));
}

TEST_CASE_FIXTURE(Host, "spaces and letters beyond ASCII in a path") {
  use_path({"my Büro/ドライバ"});
  expect_from(Library::driver, driver("my Büro/ドライバ"));
}

#define DRIVER_HOME(folder)                              \
  TEST_CASE_FIXTURE(Host, "a driver only in " folder) {  \
    skip_on_windows("this is a place on Linux");         \
    expect_from(Library::driver, driver("root" folder)); \
  }

DRIVER_HOME("/run/opengl-driver/lib")
DRIVER_HOME("/usr/local/nvidia/lib64")
DRIVER_HOME("/usr/lib/aarch64-linux-gnu/tegra")
DRIVER_HOME("/usr/lib64")
DRIVER_HOME("/.singularity.d/libs")
DRIVER_HOME("/var/lib/snapd/lib/gl")
DRIVER_HOME("/usr/lib/x86_64-linux-gnu/GL/nvidia-580-65-06/lib")

TEST_CASE_FIXTURE(Host, "a driver that has only its full name, on the path") {
  fs::remove(released_driver("b", "580.65.06"));
  expect_from(Library::driver, here("b/libcuda.so.580.65.06"));
}

TEST_CASE_FIXTURE(Host, "a driver that has only its full name, in a system folder") {
  write_bytes("root/dev/nvidiactl", "");
  fs::remove(released_driver("root/usr/lib", "580.65.06"));
  expect_from(Library::driver, here("root/usr/lib/libcuda.so.580.65.06"));
}

TEST_CASE_FIXTURE(Host, "$ORIGIN in the library path is the program's folder") {
  if (!platform::is_linux) skip("this is glibc's rule");
  const std::string home = platform::parent(platform::executable_path());
  const std::string way = fs::relative(here("lib"), home).string();
  driver("lib");
  set_env("LD_LIBRARY_PATH", "${ORIGIN}/" + way);
  CHECK(availability().value().path == cat(home, "/", way, "/", driver_name));
}

TEST_CASE_FIXTURE(Host, "a driver that an audit module supplies") {
  set_env("REDIRECT_DRIVER_TO", driver("private"));
  set_env("LD_AUDIT", built("AUDIT_MODULE"));
  CHECK_HAS(doctor_on(Library::driver), "\"found_via\": \"LD_AUDIT\"");
}

TEST_CASE_FIXTURE(Host, "WSL's own driver wins over a native one on the path") {
  skip_on_windows("this is a place on Linux");
  driver("a", "crash=1");
  expect_from(Library::driver, driver("root/usr/lib/wsl/lib"));
}

TEST_CASE_FIXTURE(Host, "on Windows the driver comes from System32, not from PATH") {
  if (!platform::is_windows) skip("this is Windows' rule");
  set_env("CUSHIM_SEARCH_PATH", std::nullopt);
  driver("a", "crash=1");
  expect_from(Library::driver, driver("root/Windows/System32"));
}

TEST_CASE_FIXTURE(Host, "the working directory is never searched") {
  driver(".", "crash=1");
  for (const char* variable : {platform::library_path_variable, "CUSHIM_SEARCH_PATH"})
    set_env(variable, cat(here("a"), platform::list_separator, platform::list_separator));
  expect(Library::driver, "not_found");
}

TEST_CASE_FIXTURE(Host, "ld.so.cache is read") {
  skip_on_windows("Windows has no such cache");
  const auto word = [](std::uint32_t value) { return std::string(reinterpret_cast<const char*>(&value), 4); };
  const std::string header = "glibc-ld.so.cache1.1" + word(1) + std::string(24, '\0');
  write_bytes("root/etc/ld.so.cache", header + word(0x303) + word(72 + 9) + word(72) + std::string(12, '\0') +
                                          "/odd/lib/" + driver_name + '\0');
  expect_from(Library::driver, driver("root/odd/lib"));
  CHECK(availability()->found_via == "ld.so.cache");
}

TEST_CASE_FIXTURE(Host, "CUSHIM_SEARCH_PATH comes before the OS's order") {
  driver("a", "crash=1");
  set_env("CUSHIM_SEARCH_PATH", here("first"));
  expect_from(Library::driver, driver("first"));
}

TEST_CASE_FIXTURE(Host, "an explicit path has no fallback") {
  driver("a");
  set_env("CUSHIM_DRIVER_PATH", here("nowhere"));
  expect(Library::driver, "not_found", {"CUSHIM_DRIVER_PATH", "does not exist"});
}

TEST_CASE_FIXTURE(Host, "an explicit file may have any name") {
  write_bytes("odd/name.bin", fake(driver_name));
  set_env("CUSHIM_DRIVER_PATH", here("odd/name.bin"));
  expect_from(Library::driver, here("odd/name.bin"));
}

#define BLAS_HOME(variable, on_linux, on_windows)                                                       \
  TEST_CASE_FIXTURE(Host, "cuBLAS only in " variable "'s " on_linux) {                                  \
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

BLAS_HOME("CUDA_PATH", "lib64", "bin/arm64")
BLAS_HOME("PYTHONPATH", "nvidia/cu13/lib", "nvidia/cu13/bin/x86_64")

BLAS_HOME("PYTHONPATH", "torch/lib", "torch\\lib")

TEST_CASE_FIXTURE(Host, "cuBLAS in the bundle that PyInstaller names") {
  driver("a");
  blas("root/usr/lib");
  set_env("_PYI_APPLICATION_HOME_DIR", here("_internal"));
  expect_from(Library::blas, blas(wheel("_internal", "cublas"), 120800));
}

TEST_CASE_FIXTURE(Host, "a plug-in looks in the frozen program's bundle that holds it, and on Windows beside itself") {
#ifdef CUSHIM_SHARED
  skip("the plug-in has no copy of cushim");
#endif
  driver("a");
  const std::string folder = platform::is_windows ? "plug-ins" : "_internal/backend";
  const std::string path = here(cat(folder, "/", platform::file_name(built("PLUGIN"))));
  write_bytes(path, read_bytes(built("PLUGIN")));
  nvrtc(platform::is_windows ? folder : wheel("_internal", "cuda_nvrtc"));
  const platform::OpenedLibrary plugin = platform::open_library(path);
  REQUIRE(plugin.handle);
  CHECK(reinterpret_cast<bool (*)()>(platform::find_symbol(plugin.handle, "plugin_finds_nvrtc"))());
}

TEST_CASE_FIXTURE(Host, "cuBLAS in a folder that was given to AddDllDirectory") {
  if (!platform::is_windows) skip("this is Windows' rule");
  driver("a");
  const std::string path = blas("added");
#ifdef _WIN32
  REQUIRE(AddDllDirectory(as_path(here("added")).c_str()));
#endif
  REQUIRE_OK(availability(Library::blas));
  CHECK(platform::real_path(availability(Library::blas)->path) == platform::real_path(path));
  CHECK(availability(Library::blas)->found_via == "AddDllDirectory");
}

TEST_CASE_FIXTURE(Host, "cuBLAS and NCCL in the HPC SDK") {
  skip_on_windows("the SDK is for Linux");
  const std::string sdk = "root/opt/nvidia/hpc_sdk/Linux_x86_64/25.9/";
  driver("a");
  fs::create_directories(sdk + "cuda/13.0");
  expect_from(Library::blas, blas(sdk + "math_libs/13.0/lib64"));
  set_env("CUDA_HOME", here(sdk + "cuda/13.0"));
  expect_from(Library::nccl, library(Library::nccl, sdk + "comm_libs/13.0/nccl/lib", 2));
  CHECK(availability(Library::nccl)->found_via == "CUDA_HOME");
}

TEST_CASE_FIXTURE(Host, "cuDNN only in CUDNN_PATH") {
  driver("a");
  blas("a");
  set_env("CUDNN_PATH", here("cudnn"));
  expect_from(Library::dnn, dnn(platform::is_windows ? "cudnn/bin/13.0" : "cudnn/lib"));
}

TEST_CASE_FIXTURE(Host, "wheels behind .pth files") {
  const std::string site = platform::is_windows ? "venv/Lib/site-packages" : "venv/lib/python3.12/site-packages";
  std::string escaped = replaced(here("caf"), "caf", "caf\\xc3\\xa9");
  if (platform::is_windows) std::replace(escaped.begin(), escaped.end() - 8, '\\', '/');
  write_bytes(site + "/overlay.pth", cat("import site; site.addsitedir(os.fsdecode(b'", escaped, "'))\r\n"));
  write_bytes("café/loop.pth", cat("import site; site.addsitedir('", escaped, "')\n"));
  write_bytes("café/more.pth", "\xef\xbb\xbf# a comment\r\n\r\nrelative\r\n");
  set_env("VIRTUAL_ENV", here("venv"));
  const std::string path = nvrtc(wheel("café/relative", "cuda_nvrtc"), 12);
  CHECK(platform::real_path(availability(Library::nvrtc).value().path) == platform::real_path(path));
}

TEST_CASE_FIXTURE(Host, "a large ld.so.cache is searched as ldconfig sorts it") {
  const std::optional<std::string> cache = platform::read_file("/etc/ld.so.cache", 1 << 26);
  if (!platform::is_linux || !cache) skip("this machine has no ld.so.cache");
  int found = 0;
  for (const std::string& word : split(*cache, std::string_view("\0", 1))) {
    const std::string name = platform::file_name(word);
    if (!word.starts_with('/') || !name.starts_with("lib")) continue;
    const std::vector<std::string> paths = platform::look_up_in_ld_cache(*cache, name);
    REQUIRE_MESSAGE(std::count(paths.begin(), paths.end(), word) > 0, word);
    ++found;
  }
  CHECK(found > 40);
}

TEST_CASE_FIXTURE(Host, "cuDNN only in its wheel") {
  driver("a");
  blas("a");
  set_env("VIRTUAL_ENV", here("venv"));
  expect_from(Library::dnn, dnn(platform::is_windows ? "venv/Lib/site-packages/nvidia/cudnn/bin"
                                                     : "venv/lib/python3.12/site-packages/nvidia/cudnn/lib"));
}

TEST_CASE_FIXTURE(Host, "of several installed toolkits the newest is taken") {
  driver("a");
  const auto toolkit = [](const char* version) {
    return platform::is_windows ? cat("root/Program Files/NVIDIA GPU Computing Toolkit/CUDA/v", version, "/bin")
                                : cat("root/usr/local/cuda-", version, "/lib64");
  };
  blas(toolkit("12.9"), 120900);
  expect_from(Library::blas, blas(toolkit("12.10"), 121000));
}

TEST_CASE_FIXTURE(Host, "toolkits of one version are taken by name, however the file system lists them") {
  skip_on_windows("this is a place on Linux");
  driver("a");
  const auto toolkit = [](const std::string& suffix) { return cat("root/usr/local/cuda-13.0-", suffix, "/lib64"); };
  for (const std::string& suffix : split("h c f b", " ")) blas(toolkit(suffix));
  const std::string first = blas(toolkit("a"));
  for (const std::string& suffix : split("g d i e", " ")) blas(toolkit(suffix));
  expect_from(Library::blas, first);
}

TEST_CASE_FIXTURE(Host, "a copy that the host program has loaded is used, and no second one") {
  driver("a");
  blas("a");
  const std::string own = blas("private");
  REQUIRE(platform::open_library(here("private/" + loader::versioned_name("cublasLt", 13))).handle);
  REQUIRE(platform::open_library(own).handle);
  CHECK(availability(Library::blas).value().path == own);
  CHECK_HAS(availability(Library::blas_lt).value().path, "private");
  if (platform::is_linux)
    CHECK_FALSE(contains(platform::read_file("/proc/self/maps", 1 << 20).value(), "/a/libcublas"));
}
