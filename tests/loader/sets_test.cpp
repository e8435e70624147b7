// Libraries that come in sets.
#include "loader/host.hpp"
#include "loader/load.hpp"

#if CUSHIM_HAVE_DNN
#include "cushim/api/dnn.hpp"
#endif

TEST_CASE_FIXTURE(Host, "everything is found under its versioned name") {
  driver("a");
  const std::string paths[] = {blas("a"), dnn("a"), nvrtc("a")};
  expect_from(Library::blas, paths[0]);
  expect_from(Library::dnn, paths[1]);
  expect_from(Library::nvrtc, paths[2]);
  CHECK(availability(Library::blas_lt).value().version == Version{13, 1, 0});
}

TEST_CASE_FIXTURE(Host, "with no driver the others are located, and not loaded") {
  const std::string path = blas("a");
  expect(Library::blas, "needs_driver");
  CHECK(report()[Library::blas].info.value().path == path);
  CHECK_HAS(doctor_on(Library::blas), json_string(path));
  CHECK_FALSE(is_mapped(platform::file_name(path)));
}

TEST_CASE_FIXTURE(Host, "a 12 driver gets cuBLAS and NVRTC 12") {
  driver("a", "version=12040");
  blas("a");
  nvrtc("a");
  const std::string compiler = nvrtc("b", 12);
  expect_from(Library::blas, blas("b", 120400));
  expect_from(Library::nvrtc, compiler);
}

TEST_CASE_FIXTURE(Host, "a GPU below sm_75 gets cuBLAS 12") {
  driver("a", "sm=70");
  blas("a");
  expect_from(Library::blas, blas("a", 120400));
}

TEST_CASE_FIXTURE(Host, "NVRTC is chosen for the oldest GPU, as cuBLAS is") {
  driver("a", "devices=2 sm=89 second_sm=61");
  nvrtc("a");
  REQUIRE(is_available());
  expect_from(Library::nvrtc, nvrtc("b", 12));
}

TEST_CASE_FIXTURE(Host, "NVRTC is chosen for the oldest GPU before any driver has started") {
  kernel_module("580.65.06");
  pci_gpu(rtx_4090, 1);
  pci_gpu(gtx_1080, 2);
  nvrtc("a");
  expect_from(Library::nvrtc, nvrtc("b", 12));
}

TEST_CASE_FIXTURE(Host, "a release from before the GPU comes after one with code for it, whatever tells its version") {
  skip_on_windows("DLLs have no release in their names, and there is no fork to try one in");
  driver("a", "sm=120 version=12080");
  const std::string older = blas("a", 120400);
  CHECK_HAS(doctor_on(Library::blas), json_string(older));
  const std::string newer = blas("b", 120800);
  CHECK_HAS(doctor_on(Library::blas), json_string(newer));
  name_release(older, "12.4.5.8");
  expect_from(Library::blas, newer);
}

TEST_CASE_FIXTURE(Host, "a wheel from before the GPU comes after a later one") {
  driver("a", "sm=100 version=12080");
  blas(wheel("old", "cublas"), 120400);
  fs::create_directories("old/nvidia_cublas_cu12-12.4.5.8.dist-info");
  set_env("PYTHONPATH", cat(here("old"), platform::list_separator, here("new")));
  expect_from(Library::blas, blas(wheel("new", "cublas"), 120800));
}

TEST_CASE_FIXTURE(Host, "an NVRTC from before the GPU still beats one that the driver cannot follow") {
  driver("a", "sm=120 version=12080");
  nvrtc("a");
  REQUIRE(is_available());
  expect_from(Library::nvrtc, nvrtc("b", 12));
}

TEST_CASE_FIXTURE(Host, "cuBLAS 12.9 gets the NVRTC of the next wheel, which its cuBLASLt opens late") {
  driver("a");
  const std::string own = nvrtc(wheel("site", "cuda_nvrtc"), 12);
  set_env("CUSHIM_BLAS_PATH", blas(wheel("site", "cublas"), 120900));
  REQUIRE_OK(availability(Library::blas));
  CHECK(platform::mapped_library(platform::file_name(own)) == own);
}

TEST_CASE_FIXTURE(Host, "an earlier cuBLAS loads no NVRTC") {
  driver("a");
  const std::string compiler = nvrtc("a", 12);
  expect_from(Library::blas, blas("a", 120800));
  CHECK_FALSE(is_mapped(platform::file_name(compiler)));
}

TEST_CASE_FIXTURE(Host, "a driver on no path brings its Tile JIT") {
  const std::string path = driver("private");
  name_release(path, "590.48.01");
  put("private", "libnvidia-tileiras.so.590.48.01");
  set_env("CUSHIM_DRIVER_PATH", path);
  REQUIRE(is_available());
  CHECK(is_mapped("libnvidia-tileiras.so.590.48.01"));
}

TEST_CASE_FIXTURE(Host, "an undefined symbol is traced to the file that should have had it") {
  skip_on_windows("Wine lets a missing import pass");
  driver("a");
  blas("a");
  const std::string lt = blas_lt("a", 130100);
  std::string bytes = read_bytes(lt);
  patch(bytes, "fake_dependency", "lost_dependency");
  write_bytes(lt, bytes);
  expect(Library::blas, "missing_dependency", {"undefined symbol", cat("its ", platform::file_name(lt), " is ", lt)});
}

TEST_CASE_FIXTURE(Host, "cuBLAS 13 alone on a 12 driver") {
  driver("a", "version=12040");
  blas("a");
  expect(Library::blas, "version_mismatch", {"CUDA 13", "12.4"});
  expect(Library::blas_lt, "version_mismatch");
}

TEST_CASE_FIXTURE(Host, "cuBLAS 13 alone on a GPU below sm_75") {
  driver("a", "sm=70");
  blas("a");
  expect(Library::blas, "unsupported_device", {"sm_70"});
}

TEST_CASE_FIXTURE(Host, "cuBLAS 11 is named as too old") {
  driver("a");
  blas("a", 111100);
  expect(Library::blas, "too_old", {"cuBLAS 11"});
}

TEST_CASE_FIXTURE(Host, "cuBLAS and cuBLASLt of two versions") {
  driver("a");
  blas("a");
  blas_lt("a", 130000);
  expect(Library::blas, "version_mismatch", {"13.1", "13.0"});
}

TEST_CASE_FIXTURE(Host, "a consistent cuBLAS is chosen behind a mixed one") {
  driver("a");
  blas("a");
  blas_lt("a", 130000);
  expect_from(Library::blas, blas("b", 130200));
  CHECK(availability(Library::blas_lt).value().version == Version{13, 2, 0});
}

TEST_CASE_FIXTURE(Host, "a stray cuBLASLt that is asked for first does not spoil the set") {
  driver("a");
  blas_lt("a", 130000);
  const std::string whole = blas("b");
  CHECK(availability(Library::blas_lt).value().version == Version{13, 1, 0});
  expect_from(Library::blas, whole);
}

TEST_CASE_FIXTURE(Host, "a truncated cuBLASLt beside cuBLAS") {
  driver("a");
  blas("a");
  cut_short(blas_lt("a", 130100));
  expect(Library::blas, "bad_file", {"cublasLt", "truncated"});
}

TEST_CASE_FIXTURE(Host, "a truncated cuBLASLt before a whole set") {
  driver("a");
  blas("a");
  cut_short(blas_lt("a", 130100));
  expect_from(Library::blas, blas("b"));
}

TEST_CASE_FIXTURE(Host, "cuDNN without a part leaves the rest working") {
  driver("a");
  dnn("a");
  fs::remove("a/" + dnn_part(some_part()));
  expect_from(Library::blas, blas("a"));
  expect(Library::dnn, "missing_dependency", {dnn_part(some_part())});
}

TEST_CASE_FIXTURE(Host, "cuDNN with a truncated part that a later release added") {
  driver("a");
  blas("a");
  dnn("a");
  cut_short(put("a", dnn_part("future")));
  expect(Library::dnn, "bad_file", {"future"});
}

TEST_CASE_FIXTURE(Host, "cuDNN's parts on no search path are loaded with it") {
  driver("a");
  blas("a");
  const std::string front = dnn("private");
  set_env("CUSHIM_DNN_PATH", front);
  expect_from(Library::dnn, front);
  CHECK(is_mapped(dnn_part(some_part())));
  CHECK(is_mapped(loader::versioned_name("cublasLt", 13)));
}

TEST_CASE_FIXTURE(Host, "cuDNN's parts of two versions") {
  driver("a");
  blas("a");
  dnn("a");
  put("a", dnn_part(some_part()), cat("version=", dnn_version - 1));
  expect(Library::dnn, "version_mismatch", {dnn_part(some_part())});
}

TEST_CASE_FIXTURE(Host, "a consistent cuDNN is chosen behind a mixed one") {
  driver("a");
  blas("a");
  dnn("a");
  put("a", dnn_part(some_part()), cat("version=", dnn_version - 1));
  expect_from(Library::dnn, dnn("b"));
}

TEST_CASE_FIXTURE(Host, "cuDNN without the cuBLASLt of its own CUDA") {
  driver("a");
  blas("a");
  dnn("a", "cudart=12090");
  expect(Library::dnn, "missing_dependency", {"cuBLASLt of CUDA 12"});
}

TEST_CASE_FIXTURE(Host, "cuDNN for CUDA 13 is passed over on a 12 driver") {
  driver("a", "version=12040");
  blas("a", 120400);
  dnn("a");
  expect_from(Library::dnn, dnn("b", "cudart=12090"));
}

TEST_CASE_FIXTURE(Host,
                  "cuDNN beside cuBLAS 13 is not even loaded on a 12 driver, since the real one cannot be unloaded") {
  driver("a", "version=12040");
  blas("a");
  dnn("a", "loud=1");
  blas("b", 120400);
  expect_from(Library::dnn, dnn("b", "cudart=12090"));
  CHECK_FALSE(contains(events(), "asked"));
}

TEST_CASE_FIXTURE(Host, "cuDNN of the other major is explained") {
  if (!CUSHIM_HAVE_DNN) skip("cuDNN is compiled out");
  driver("a");
  put("a", loader::versioned_name("cudnn", 17 - dnn_major));
  expect(Library::dnn, "version_mismatch", {cat("needs ", dnn_major)});
}

#define NEWER_MAJOR(which, major)                                        \
  TEST_CASE_FIXTURE(Host, "only a newer major of " #which " is there") { \
    driver("a");                                                         \
    const std::string path = library(Library::which, "b", major);        \
    expect(Library::which, "version_mismatch", {path});                  \
  }

NEWER_MAJOR(blas, 14)
NEWER_MAJOR(dnn, 10)
NEWER_MAJOR(nvrtc, 14)
NEWER_MAJOR(fft, 13)

TEST_CASE_FIXTURE(Host, "cuDNN 9.11 is passed over below sm_75, or its limit is named") {
  if (dnn_major == 8) skip("this is cuDNN 9's limit");
  driver("a", "sm=70 version=12080");
  blas("a", 120800);
  dnn("a", "version=91100 cudart=12080 loud=1");
  CHECK_HAS(doctor_on(Library::dnn), "needs sm_75 or later, but the GPU is sm_70");
  expect_from(Library::dnn, dnn("b", "version=91002 cudart=12080"));
}

TEST_CASE_FIXTURE(Host, "cuDNN 9.20 is passed over where it would open another release's engine, or that is named") {
  if (dnn_major == 8) skip("this is cuDNN 9's engine");
  driver("a");
  blas("a");
  dnn("a", "version=92000");
  const std::string engine = put("b", dnn_part("engines_tensor_ir"), "version=92300");
  CHECK_HAS(doctor_on(Library::dnn), "would open " + json_string(engine).substr(1, engine.size()));
  expect_from(Library::dnn, dnn("b", "version=92300"));
}

TEST_CASE_FIXTURE(Host, "an older cuDNN does not mind such an engine") {
  driver("a");
  blas("a");
  put("b", dnn_part("engines_tensor_ir"), "version=92300");
  expect_from(Library::dnn, dnn("a"));
}

TEST_CASE_FIXTURE(Host, "cuDNN gets the NVRTC of the next wheel, not the one on the path") {
  driver("a");
  blas("a", 120800);
  nvrtc("a", 12);
  const std::string own = nvrtc(wheel("site", "cuda_nvrtc"), 12);
  set_env("CUSHIM_DNN_PATH", dnn(wheel("site", "cudnn"), "cudart=12080"));
  REQUIRE_OK(availability(Library::dnn));
  CHECK(platform::mapped_library(platform::file_name(own)) == own);
  CHECK(is_mapped(builtins(12)));
}

TEST_CASE_FIXTURE(Host, "an old NVRTC that cuDNN would fall back on is named") {
  skip_on_windows("Windows has no development links");
  driver("a");
  blas("a");
  dnn("a", "create=1008");
  write_bytes("b/libnvrtc.so", fake("libnvrtc.so.11.2"));
  CHECK_HAS(report().to_text(), "warning: cuDNN opens libnvrtc.so.13");
  CHECK_HAS(explanation(cushim::dnn()), here("b/libnvrtc.so"));
}

TEST_CASE_FIXTURE(Host, "a cuDNN without adv is taken once it is named, and its calls there are not supported") {
  driver("a");
  blas("a");
  dnn("a");
  for (const char* part : {"adv", "adv_infer", "adv_train"}) fs::remove("a/" + dnn_part(part));
  CHECK_HAS(doctor_on(Library::dnn), "CUSHIM_DNN_PATH");
  set_env("CUSHIM_DNN_PATH", here("a"));
  REQUIRE_OK(availability(Library::dnn));
  CHECK_HAS(report().to_text(), "comes without");
  CHECK_FALSE(has_function(Library::dnn, "cudnnCreateRNNDescriptor"));
  CHECK(has_function(Library::dnn, "cudnnCreateTensorDescriptor"));
#if CUSHIM_HAVE_DNN
  CHECK(api::dnn().cudnnCreateRNNDescriptor(nullptr) == CUDNN_STATUS_NOT_SUPPORTED);
#endif
}

TEST_CASE_FIXTURE(Host, "a cuDNN that is trimmed as NVIDIA documents") {
  if (dnn_major == 8) skip("cuDNN 9 brought that");
  driver("a");
  blas("a");
  const std::string front = dnn("a");
  for (const char* part : {"ops", "cnn", "adv", "heuristic", "engines_precompiled"}) fs::remove("a/" + dnn_part(part));
  set_env("CUDNN_LIB_CONFIG", "GRAPH_JIT_ONLY");
  expect_from(Library::dnn, front);
  CHECK_FALSE(has_function(Library::dnn, "cudnnCreateTensorDescriptor"));
  CHECK(has_function(Library::dnn, "cudnnCreate"));
}

TEST_CASE_FIXTURE(Host, "NVRTC needs no driver, and brings its builtins from no search path") {
  cut_short(driver("a"));
  const std::string path = nvrtc("private");
  set_env("CUSHIM_NVRTC_PATH", here("private/"));
  expect_from(Library::nvrtc, path);
  CHECK(is_mapped(builtins(13)));
}

TEST_CASE_FIXTURE(Host, "NVRTC without its builtins") {
  nvrtc("a");
  fs::remove("a/" + builtins(13));
  expect(Library::nvrtc, "missing_dependency", {builtins(13)});
}

TEST_CASE_FIXTURE(Host, "a real driver never takes a simulated library") {
  driver("a");
  const std::string real = blas("b");
  set_env("CUSHIM_SEARCH_PATH", cat(built("STUBS"), platform::list_separator, here("b")));
  set_env("CUSHIM_DRIVER_PATH", here("a"));
  expect_from(Library::blas, real);
}

TEST_CASE_FIXTURE(Host, "a simulated driver takes libraries from its own folder only") {
  set_env("CUSHIM_BLAS_PATH", blas("a"));
  set_env("CUSHIM_DRIVER_PATH", built("STUBS"));
  CHECK(availability(Library::blas).value().simulated);
  CHECK(calibration_key().value().starts_with("simulated-"));
}

TEST_CASE_FIXTURE(Host, "simulation is refused once another driver is mapped") {
  REQUIRE(platform::open_library(driver("a")).handle);
  set_env("CUSHIM_DRIVER_PATH", built("STUBS"));
  CHECK_HAS(explanation(availability()), "already in the process");
}

TEST_CASE("NVIDIA's own libraries pass every check, where they are installed") {
  skip_on_windows("they are not installed under Wine");
  write_bytes("a/" + driver_name, fake(driver_name));
  set_env("CUSHIM_DRIVER_PATH", here("a"));
  for (const Library library : known_libraries) {
    if (loader::entry(library).comes_with_driver) continue;
    const loader::Verdict installed = loader::locate(library);
    if (installed.error) skip(installed.error->message());
    CHECK(explanation(availability(library)) == "ok");
  }
}
