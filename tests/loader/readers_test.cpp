// The readers of untrusted bytes.
#include <random>

#include "fuzz/memory_bytes.hpp"
#include "loader/host.hpp"

TEST_CASE("a whole library is sound, and gives its names") {
  const platform::Binary binary = platform::read_binary(MemoryBytes(fake("libone.so.1", "", "libtwo.so.2")));
  CHECK(binary.defect.empty());
  CHECK(std::count(binary.needed.begin(), binary.needed.end(), "libtwo.so.2") == 1);
  if (platform::is_linux) CHECK(binary.soname == "libone.so.1");
}

TEST_CASE("a library that is cut anywhere in its contents has a defect") {
  const std::string whole = fake(driver_name);
  for (std::size_t size = 0; size < 40000; size += size < 1200 ? 1 : 97) {
    REQUIRE_MESSAGE(!platform::read_binary(MemoryBytes(whole.substr(0, size))).defect.empty(), size);
  }
}

TEST_CASE("however a header is damaged, little is read") {
  std::mt19937 random(7);
  const std::string whole = fake(driver_name);
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = whole;
    for (int edit = 0; edit < 4; ++edit)
      damaged[random() % 700] = static_cast<char>(random() % 3 == 0 ? 0xff : random());
    const MemoryBytes bytes(std::move(damaged));
    platform::read_binary(bytes);
    REQUIRE(bytes.bytes_read < 1'000'000);
  }
}

TEST_CASE("run paths are expanded, and relative ones dropped") {
  skip_on_windows("Windows has no run paths");
  CHECK(platform::expand_run_path("$ORIGIN/../lib::.:${ORIGIN}:/opt", "/app") ==
        std::vector<std::string>{"/app/../lib", "/app", "/opt"});
}
