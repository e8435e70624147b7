// The readers of fatbins and cubins, and the linker, on damaged and hostile input.
#include <cuda.h>

#include <cstring>
#include <map>
#include <random>

#include "common/failure.hpp"
#include "images/cubin.hpp"
#include "images/image.hpp"
#include "ptx/link/link.hpp"
#include "simulator/images/images.hpp"
#include "support/harness.hpp"

namespace {

const std::string unit_start = ".version 8.0\n.target sm_75\n.address_size 64\n";

std::string refusal(int status, const std::string& reason) {
  const std::map<int, const char*> names = {{CUDA_ERROR_INVALID_IMAGE, "CUDA_ERROR_INVALID_IMAGE"},
                                            {CUDA_ERROR_NO_BINARY_FOR_GPU, "CUDA_ERROR_NO_BINARY_FOR_GPU"},
                                            {CUDA_ERROR_NOT_SUPPORTED, "CUDA_ERROR_NOT_SUPPORTED"}};
  return cat(names.at(status), ": ", reason);
}

/// The PTX that a device gets from an image, or why it gets none.
std::string read_image(const std::string& bytes, int sm = 90) {
  try {
    const sim::code::DeviceCode code = sim::code::Image::of(bytes).code_for(sm);
    return code.ptx.empty() ? refusal(code.missing_status, code.missing) : code.ptx[0];
  } catch (const sim::Failure& failure) {
    return refusal(failure.status, failure.message);
  }
}

/// The linked text, or the linker's log.
std::string link_texts(const std::vector<ptx::LinkInput>& inputs) {
  const auto linked = ptx::link(inputs);
  return linked.index() == 0 ? std::get<std::string>(linked) : std::get<ptx::LoadError>(linked).log();
}

}  // namespace

TEST_CASE("a device gets the newest PTX that it can run") {
  const std::string fatbin = make_fatbin({{.sm = 80, .payload = "80"},
                                          {.sm = 75, .payload = "75"},
                                          {.sm = 90, .payload = "90"},
                                          {.sm = 90, .payload = "90a", .flags = TestEntry::exact},
                                          {.sm = 100, .payload = "100f", .flags = TestEntry::family}});
  CHECK(read_image(fatbin, 75) == "75");
  CHECK(read_image(fatbin, 89) == "80");
  CHECK(read_image(fatbin, 90) == "90a");
  CHECK(read_image(fatbin, 103) == "100f");
  CHECK(read_image(fatbin, 120) == "90");
  CHECK_HAS(
      read_image(fatbin, 70),
      "CUDA_ERROR_NO_BINARY_FOR_GPU: the fatbin has no PTX for this sm_70 device (it holds compute_80, compute_75");
}

TEST_CASE("a cubin runs within its own major version") {
  const std::string cubin = sim::code::make_cubin("text", 80);
  CHECK(read_image(cubin, 86) == "text\n");
  CHECK(read_image(make_fatbin({{.sm = 80, .payload = cubin, .kind = TestEntry::cubin}}), 80) == "text\n");
  CHECK_HAS(read_image(cubin, 90), "CUDA_ERROR_NO_BINARY_FOR_GPU: the cubin is for sm_80");
  CHECK(sim::code::cubin_size(cubin.data()) == cubin.size());
}

TEST_CASE("an entry that claims to unpack to too much is refused before it is unpacked") {
  const std::string fatbin =
      make_fatbin({{.sm = 75, .payload = "x", .flags = TestEntry::zstd, .unpacked_size = std::uint64_t{1} << 40}});
  CHECK_HAS(read_image(fatbin), "CUDA_ERROR_INVALID_IMAGE: the fatbin unpacks to over");
}

TEST_CASE("an LZ4 entry must come to its stated size") {
  const std::string five_literals = "\x50hello";
  const auto read_as = [&](std::uint64_t size) {
    return read_image(
        make_fatbin({{.sm = 75, .payload = five_literals, .flags = TestEntry::lz4, .unpacked_size = size}}));
  };
  if (contains(read_as(5), "was not found")) {
    CHECK_HAS(read_as(5), "-compress=false");
    skip("there is no LZ4 library");
  }
  CHECK(read_as(5) == "hello");
  CHECK_HAS(read_as(4), "does not unpack to its stated size");
  CHECK_HAS(read_as(6), "does not unpack to its stated size");
}

TEST_CASE("an image that is cut short anywhere is refused") {
  const std::string cubin = sim::code::make_cubin(unit_start, 90);
  for (const std::string& image : {cubin, make_fatbin({{.sm = 90, .payload = cubin, .kind = TestEntry::cubin}})}) {
    for (std::size_t size = 4; size < image.size(); ++size)
      REQUIRE(read_image(image.substr(0, size)).starts_with("CUDA_ERROR_INVALID_IMAGE: "));
  }
}

TEST_CASE("damaged images are read or refused, and never harm the host") {
  std::mt19937 random(5);
  const std::string cubin = sim::code::make_cubin(unit_start, 90);
  const std::string whole =
      make_fatbin({{.sm = 90, .payload = cubin, .kind = TestEntry::cubin}, {.sm = 75, .payload = "x"}});
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string image = whole;
    const std::size_t place = random() % image.size();
    image[place] = static_cast<char>(random());
    if (read_image(image).starts_with("CUDA_ERROR_INVALID_IMAGE: ")) ++refused;
  }
  CHECK(refused > 100);
  CHECK(refused < 1900);
}

TEST_CASE("the linker takes from a library only what is needed") {
  const std::string linked =
      link_texts({{"main", unit_start + ".extern .func first();"},
                  {"a", unit_start + ".visible .func unused() { ret; }", true},
                  {"b", unit_start + ".visible .func second() { exit; }", true},
                  {"c", unit_start + ".extern .func second(); .visible .func first() { ret; }", true}});
  CHECK_HAS(linked, "second() { exit; }");
  CHECK_FALSE(contains(linked, "unused"));
}

TEST_CASE("the linker numbers source files anew, and takes the newest version and target") {
  const std::string linked = link_texts(
      {{"a", unit_start + ".entry a() { .loc 1 5 0\n ret; }\n.file 1 \"a.cu\""},
       {"b", ".version 8.6\n.target sm_100\n.address_size 64\n.file 1 \"b.cu\"\n.entry b() { .loc 1 6 0\n ret; }"}});
  CHECK(linked.starts_with(".version 8.6\n.target sm_100\n"));
  CHECK_HAS(linked, ".loc 1 5 0");
  CHECK_HAS(linked, ".file 2 \"b.cu\"");
  CHECK_HAS(linked, ".loc 2 6 0");
}

TEST_CASE("the linker names the input that it cannot read") {
  CHECK_HAS(link_texts({{"good", unit_start}, {"bad", unit_start + ".func f() {"}}), "in 'bad': ");
}
