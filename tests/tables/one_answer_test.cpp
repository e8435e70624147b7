// What cuInit says through the drop-in. This program links every library that the build has.
#include "cushim/api/driver.hpp"
#include "cushim/cushim.h"
#include "support/harness.hpp"

namespace {

std::string message_of_driver() {
  char* message = cushim_message(CUSHIM_DRIVER);
  std::string text = message ? message : "";
  cushim_free(message);
  return text;
}

void simulate_without(const char* disabled) {
  set_env("CUSHIM_DRIVER_PATH", built("STUBS"));
  set_env("CUSHIM_DISABLE", disabled);
  // These two have no stand-ins.
  cushim_allow_missing(CUSHIM_NVRTC);
  cushim_allow_missing(CUSHIM_JIT_LINK);
}

}  // namespace

TEST_CASE("the drop-in has no device while a library that the program links is disabled") {
  simulate_without("dnn");
  CHECK(cuInit(0) == CUDA_ERROR_NO_DEVICE);
  CHECK(message_of_driver().starts_with("this program links cuDNN: "));
  CHECK(std::string(cushim_reason(CUSHIM_DRIVER)) == "disabled");
  CHECK(api::driver().cuInit(0) == CUDA_SUCCESS);
}

TEST_CASE("the drop-in does without an optional library") {
  simulate_without("dnn");
  Options options;
  options.optional = {Library::dnn};
  REQUIRE(configure(options));
  CHECK(cuInit(0) == CUDA_SUCCESS);
}

TEST_CASE("a program may do without a library once it has been refused") {
  simulate_without("dnn");
  CHECK(cuInit(0) == CUDA_ERROR_NO_DEVICE);
  CHECK(cushim_allow_missing(CUSHIM_DNN) == 1);
  CHECK(cuInit(0) == CUDA_SUCCESS);
  CHECK(message_of_driver().empty());
}
