// Files that have the driver's name and are not a driver.
#include "loader/host.hpp"

#ifndef _WIN32
#include <sys/stat.h>
#endif

namespace {

const std::string bad_path = "a/" + driver_name;

void write_edited(std::size_t elf_offset, std::size_t pe_offset, const std::string& elf_bytes,
                  const std::string& pe_bytes) {
  std::string bytes = fake(driver_name);
  const std::string& edit = platform::is_windows ? pe_bytes : elf_bytes;
  write_bytes(bad_path,
              bytes.replace(platform::is_windows ? bytes.find(std::string("PE\0\0", 4)) + pe_offset : elf_offset,
                            edit.size(), edit));
}

void make_link() {
  skip_on_windows("making a link needs privileges");
  fs::create_directories("a");
  fs::create_symlink("gone", bad_path);
}

void make_fifo() {
  skip_on_windows("Windows has no FIFO files");
  fs::create_directories("a");
#ifndef _WIN32
  REQUIRE(mkfifo(bad_path.c_str(), 0600) == 0);
#endif
}

void make_without_init() {
  std::string bytes = fake(driver_name);
  patch(bytes, std::string("cuInit\0", 7), "cuInix");
  write_bytes(bad_path, bytes);
}

void make_truncated_dependency() {
  Host::put("a", driver_name, "", "libhelper.so");
  Host::cut_short(Host::put("a", "libhelper.so"));
}

}  // namespace

// Each is explained when it is alone, and passed over for a good one behind it.
#define BAD_DRIVER(what, make, reason, word)                                  \
  TEST_CASE_FIXTURE(Host, "alone: " what) {                                   \
    make;                                                                     \
    expect(Library::driver, reason, {here(bad_path), word});                  \
  }                                                                           \
  TEST_CASE_FIXTURE(Host, "before a good driver: " what) {                    \
    make;                                                                     \
    expect_from(Library::driver, driver("b"));                                \
    CHECK(platform::mapped_library(driver_name) == here("b/" + driver_name)); \
  }

BAD_DRIVER("an empty file", write_bytes(bad_path, ""), "bad_file", "is empty")
BAD_DRIVER("a truncated file", cut_short(driver("a")), "bad_file", "is truncated")
BAD_DRIVER("a 32-bit library", write_edited(4, 24, "\1", "\x0b\x01"), "bad_file", "32-bit")
BAD_DRIVER("another CPU's library", write_edited(18, 4, "\x15", "\x64\xaa"), "bad_file", "another CPU")
BAD_DRIVER("a text file", write_bytes(bad_path, "version https://git-lfs\n"), "bad_file", "text file")
BAD_DRIVER("a folder", fs::create_directories(bad_path), "bad_file", "is a folder")
BAD_DRIVER("a dangling link", make_link(), "bad_file", "dangling link")
BAD_DRIVER("a FIFO", make_fifo(), "bad_file", "not a regular file")
BAD_DRIVER("a copy of the link stub", driver("a", "stub=1"), "toolkit_stub", "only for linking")
BAD_DRIVER("a missing dependency", put("a", driver_name, "", "libabsent.so"), "missing_dependency", "libabsent.so")
BAD_DRIVER("a truncated dependency", make_truncated_dependency(), "bad_file", "libhelper.so")
BAD_DRIVER("no cuInit", make_without_init(), "missing_symbol", "cuInit")

TEST_CASE_FIXTURE(Host, "a file in the toolkit's stubs folder is not even loaded") {
  driver("cuda/lib64/stubs", "crash=1");
  use_path({"cuda/lib64/stubs"});
  expect(Library::driver, "toolkit_stub");
}

TEST_CASE("NVIDIA's own link stub is known wherever it is copied") {
  const std::string real_stub =
      platform::environment("CUDA_HOME").value_or("/usr/local/cuda") + "/lib64/stubs/libcuda.so";
  if (!platform::exists(real_stub) || !platform::is_linux || platform::environment("CUSHIM_TEST_WRAPPER"))
    skip("there is no toolkit for this system");
  const Host host;
  write_bytes(bad_path, read_bytes(real_stub));
  Host::expect(Library::driver, "toolkit_stub");
  CHECK_FALSE(Host::is_mapped(driver_name));
}

TEST_CASE_FIXTURE(Host, "the headline is the failure that came nearest to working") {
  write_bytes("a/" + driver_name, "");
  put("b", driver_name, "", "libabsent.so");
  driver("c", "stub=1");
  use_path({"a", "b", "c"});
  expect(Library::driver, "missing_dependency");
  const Report found = report();
  CHECK(std::count_if(found[Library::driver].tried.begin(), found[Library::driver].tried.end(),
                      [](const TriedFile& file) { return file.outcome != "not there"; }) == 3);
}

TEST_CASE_FIXTURE(Host, "a truncated dependency does not hide a whole one behind it") {
  make_truncated_dependency();
  put("b", "libhelper.so");
  expect_from(Library::driver, here(bad_path));
}

TEST_CASE_FIXTURE(Host, "no dependency comes from the working directory") {
  if (!platform::is_linux) skip("only Linux reads an empty entry of the path as that folder");
  put("a", driver_name, "", "libhelper.so");
  cut_short(put(".", "libhelper.so"));
  set_env("LD_LIBRARY_PATH", ":" + here("a"));
  CHECK_HAS(doctor_on(Library::driver), "only in the working directory");
  put("root/usr/lib", "libhelper.so");
  expect_from(Library::driver, here(bad_path));
}

TEST_CASE_FIXTURE(Host, "a folder that cannot be read is skipped") {
  skip_on_windows("this needs POSIX permissions");
  driver("a", "crash=1");
  const std::string good = driver("b");
  fs::permissions(".", fs::perms::all);
  fs::permissions("a", fs::perms::none);
  const auto ask_as_user = [] { return give_up_root() ? availability().value().path : "still root"; };
  CHECK(in_fork(ask_as_user) == good);
  fs::permissions("a", fs::perms::owner_all);
}
