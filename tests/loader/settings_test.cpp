// Options, the environment, the log and the C interface.
#include "loader/common/settings.hpp"
#include "cushim/cushim.h"
#include "loader/host.hpp"

namespace {

std::string disabled_by(const std::string& value) {
  set_env("CUSHIM_DISABLE", value);
  const loader::Settings read = loader::preview_settings();
  std::string marks;
  for (const Library library : core_libraries) marks += read[library].disabled_by ? 'x' : '-';
  return marks;
}

}  // namespace

TEST_CASE_FIXTURE(Host, "CUSHIM_DISABLE is read as people type it") {
  for (const char* all : {"1", "all", "ALL", " true ", "\"On\"", "'yes'", "1\r", "\302\2401", "“all”"})
    CHECK(disabled_by(all) == "xxxxx");
  for (const char* none : {"0", " ", "off", "False", "no", "\"\""}) CHECK(disabled_by(none) == "-----");
  for (const char* two : {"dnn,nvrtc", "cuDNN, NVRTC", "nvrtc dnn,", "\"dnn\";'nvrtc'"})
    CHECK(disabled_by(two) == "---xx");
  for (const char* lt : {"cublasLt", "blas_lt", "BLAS-LT"}) CHECK(disabled_by(lt) == "--x--");
}

TEST_CASE_FIXTURE(Host, "each library goes by its enumerator, its title and its file's name") {
  for (const Library library : known_libraries) {
    const loader::Entry& known = loader::entry(library);
    for (const char* word : {known.name, known.stem}) CHECK(loader::library_named(word) == library);
    CHECK(to_string(library) == known.name);
    set_env("CUSHIM_DISABLE", "all");
    CHECK(loader::preview_settings()[library].disabled_by);
  }
  CHECK(loader::library_named("cuSOLVER") == Library::solver);
  CHECK(loader::library_named("NVML") == Library::nvml);
}

TEST_CASE_FIXTURE(Host, "CUSHIM_DEVICE is read as people type it") {
  for (const char* one : {"1", " 1\r", "\"1\"", "cuda:1", "GPU:01"}) {
    set_env("CUSHIM_DEVICE", one);
    CHECK(loader::preview_settings().default_device == 1);
  }
  driver("a", "devices=2");
  set_env("CUSHIM_DEVICE", "0,1");
  CHECK_HAS(explanation(current_stream()), "CUSHIM_DEVICE=\"0,1\" names none");
  CHECK_HAS(report().to_text(), "warning: CUSHIM_DEVICE");
}

TEST_CASE_FIXTURE(Host, "with no ordinal, a question is about the default device") {
  driver("a", "devices=2 sm=80 second_sm=89");
  set_env("CUSHIM_DEVICE", "1");
  CHECK(device_info()->ordinal == 1);
  CHECK(device_info(0)->ordinal == 0);
  CHECK_HAS(*calibration_key(), "-sm89x");
  CHECK(*device_name() == "Fake GPU");
}

TEST_CASE_FIXTURE(Host, "a value that makes no sense is a warning, and the rest of it holds") {
  driver("a");
  dnn("a");
  set_env("CUSHIM_DISABLE", "dnn,cutensor");
  set_env("CUSHIM_LOG", "loud");
  expect(Library::dnn, "disabled", {"CUSHIM_DISABLE"});
  CHECK(is_available());
  CHECK_HAS(report().to_text(), "warning: CUSHIM_DISABLE has \"cutensor\"");
  CHECK_HAS(report().to_text(), "warning: CUSHIM_LOG is \"loud\"");
}

TEST_CASE_FIXTURE(Host, "a path may be quoted, start at home and end in a slash") {
  set_env(platform::is_windows ? "USERPROFILE" : "HOME", here("home"));
  set_env("CUSHIM_DRIVER_PATH", " \"~/my libs/\"\r");
  expect_from(Library::driver, driver("home/my libs"));
}

TEST_CASE_FIXTURE(Host, "configure works until first use, and the environment wins") {
  const std::string chosen = driver("chosen");
  nvrtc("a");
  set_env("CUSHIM_DRIVER_PATH", chosen);
  CHECK(outcome(configure({.paths = {{Library::driver, ""}}})) == "invalid_argument");
  REQUIRE_OK(configure({.paths = {{Library::driver, driver("other")}}, .disabled = {Library::nvrtc}}));
  CHECK(availability().value().path == chosen);
  CHECK(outcome(availability(Library::nvrtc)) == "disabled");
  CHECK_HAS(explanation(configure({})), "after cushim's first use");
}

TEST_CASE_FIXTURE(Host, "the log sink may call cushim, and may throw") {
  const std::string path = driver("a");
  std::string log;
  REQUIRE_OK(configure({.log_sink = [&](std::string_view line) {
    log += cat(line, is_available() ? " +\n" : " -\n");
    throw std::runtime_error("from the sink");
  }}));
  CHECK(is_available());
  CHECK_HAS(log, path + ": loaded +");
}

TEST_CASE_FIXTURE(Host, "a sink that asks for an answer which is never cached does not recurse") {
  driver("a");
  set_env("CUDA_VISIBLE_DEVICES", "-1");
  int lines = 0;
  REQUIRE_OK(configure({.log_sink = [&](std::string_view) { lines += is_available() ? 0 : 1; }}));
  CHECK_FALSE(is_available());
  CHECK(lines > 0);
}

TEST_CASE_FIXTURE(Host, "CUSHIM_LOG traces to stderr") {
  set_env("CUSHIM_LOG", "1");
  expect_output("[cushim] driver: ");
  CHECK_FALSE(is_available());
}

TEST_CASE_FIXTURE(Host, "the C interface gives answers, reasons and the report") {
  driver("a", "devices=3");
  CHECK(cushim_is_available(CUSHIM_DRIVER) == 1);
  CHECK(cushim_device_count() == 3);
  CHECK(cushim_reason(CUSHIM_DRIVER) == nullptr);
  CHECK(cushim_message(CUSHIM_DRIVER) == nullptr);
  CHECK(cushim_is_available(99) == 0);
  CHECK(std::string(cushim_reason(-1)) == "invalid_argument");
  const auto take = [](char* text) {
    return std::string(std::unique_ptr<char, void (*)(char*)>(text, cushim_free).get());
  };
  CHECK(take(cushim_hint(CUSHIM_DNN)) == availability(Library::dnn).error().hint());
  CHECK(take(cushim_report_json()) == report().to_json());
}

TEST_CASE_FIXTURE(Host, "a misspelt variable is a warning that names the right one") {
  set_env("CUSHIM_SEARCH_PATH", std::nullopt);  // on Windows the fixture's folders are warned of
  for (const auto& [typed, meant] : {std::pair{"CUSHIM_DISABLED", "CUSHIM_DISABLE"},
                                     {"CUSHIM_CUDNN_PATH", "CUSHIM_DNN_PATH"},
                                     {"CUSHIM_SEARCHPATH", "CUSHIM_SEARCH_PATH"},
                                     {"CUSHIM_CACHE", "CUSHIM_CACHE_DIR"},
                                     {"CUSHIM_SIM_GPUS", "CUSHIM_SIM_GPU"}}) {
    set_env(typed, "1");
    CHECK(report().warnings ==
          std::vector{cat(typed, " is not one of cushim's variables, and is ignored; did you mean ", meant, "?")});
    set_env(typed, std::nullopt);
  }
  for (const char* name : {"CUSHIM_ROOT", "CUSHIM_VERSION", "CUSHIM_SIM_REPORT", "CUSHIM_SIM_BUDGET"})
    set_env(name, "1");
  CHECK(report().warnings.empty());
}
