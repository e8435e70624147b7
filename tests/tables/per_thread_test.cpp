// A program that is built for per-thread default streams.
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include "cushim/api/driver.hpp"
#include "support/harness.hpp"

TEST_CASE("tables and drop-in follow the per-thread default stream") {
  set_env("CUSHIM_DRIVER_PATH", built("STUBS"));
  const auto bound = context().value().bind().value();
  unsigned long long through_table = 0, through_dropin = 0, own = 0, legacy = 0;
  REQUIRE(api::driver().cuStreamGetId(nullptr, &through_table) == CUDA_SUCCESS);
  REQUIRE(cuStreamGetId(nullptr, &through_dropin) == CUDA_SUCCESS);
  REQUIRE(cuStreamGetId(CU_STREAM_PER_THREAD, &own) == CUDA_SUCCESS);
  REQUIRE(cuStreamGetId(CU_STREAM_LEGACY, &legacy) == CUDA_SUCCESS);
  CHECK(through_table == own);
  CHECK(through_dropin == own);
  CHECK(own != legacy);

  void* found = nullptr;
  REQUIRE(api::driver().cuGetProcAddress("cuStreamGetId", &found, 12000, 0, nullptr) == CUDA_SUCCESS);
  CHECK(found == reinterpret_cast<void*>(api::driver().cuStreamGetId));
}
