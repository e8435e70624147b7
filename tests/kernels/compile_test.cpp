// NVRTC and the disk cache, with no driver.
#include "kernels/disk_cache.hpp"
#include "kernels/includes.hpp"
#include "kernels/own_headers.hpp"
#include "loader/common/catalogue.hpp"
#include "platform/library.hpp"
#include "support/children.hpp"

namespace {

const CudaSource scale{"#include \"factor.h\"\ntemplate <class T> __global__ void scale(T* x) { *x *= FACTOR; }",
                       {},
                       {{"factor.h", "#define FACTOR 41"}},
                       {"scale<int>"}};

void need_nvrtc() {
  if (!is_available(Library::nvrtc)) skip("NVRTC is not installed");
}

bool was_cached(const CudaSource& source, const char* architecture = "sm_80") {
  return compile_to_ptx(source, architecture).value().from_cache;
}

std::string only_entry() {
  const std::vector<std::string> names = platform::list_folder("cache");
  REQUIRE(names.size() == 1);
  return "cache/" + names[0];
}

}  // namespace

TEST_CASE("source compiles to PTX beside a truncated driver") {
  write_bytes("a/" + loader::file_name_of(Library::driver), read_bytes(built("FAKE_LIBRARY")).substr(0, 20000));
  set_env("CUSHIM_SEARCH_PATH", here("a"));
  need_nvrtc();
  const CompiledSource compiled = compile_to_ptx(scale, " SM_80").value();
  CHECK_HAS(compiled.image, ".target sm_80");
  CHECK_HAS(compiled.image, ".entry " + compiled.lowered_names.at("scale<int>"));
  CHECK_FALSE(platform::mapped_library(loader::file_name_of(Library::driver)));
}

TEST_CASE("bad source and bad arguments are explained") {
  need_nvrtc();
  CHECK_HAS(explanation(compile_to_ptx({"int x = y;"}, "sm_80")), "\"y\" is undefined");
  CHECK(outcome(compile_to_ptx({"", {"--no-such-option"}}, "sm_80")) == "compile_failed");
  CHECK(outcome(compile_to_ptx({std::string("a\0b", 3)}, "sm_80")) == "invalid_argument");
  for (const char* architecture : {"", "sm_", "hopper", "sm_80 -G"})
    CHECK(outcome(compile_to_ptx(scale, architecture)) == "invalid_argument");
}

TEST_CASE("the cache's key covers source, headers, options, names and architecture") {
  need_nvrtc();
  CHECK_FALSE(was_cached(scale));
  CHECK(was_cached(scale));
  CHECK_FALSE(was_cached(scale, "sm_90"));
  std::vector<CudaSource> variants(4, scale);
  variants[0].code += "\n";
  variants[1].headers["factor.h"] = "#define FACTOR 42";
  variants[2].options = {"--use_fast_math"};
  variants[3].name_expressions = {"scale<float>"};
  for (const CudaSource& variant : variants) CHECK_FALSE(was_cached(variant));
}

TEST_CASE("a header on disk that changes is a miss") {
  need_nvrtc();
  write_bytes("include/outer.h", "#include \"deep/inner.h\"");
  const CudaSource source{"#include <outer.h>\n__device__ int value = VALUE;", {"-I" + here("include")}};
  for (const char* value : {"1234", "5678"}) {
    write_bytes("include/deep/inner.h", cat("#define VALUE ", value));
    CHECK_HAS(compile_to_ptx(source, "sm_80").value().image, value);
    CHECK(was_cached(source));
  }
}

TEST_CASE("source whose include is named by a macro is not cached") {
  CHECK_FALSE(detail::find_included_files({"  # include NAME\n"}).complete);
  CHECK(detail::find_included_files({"// we #include nothing\n"}).complete);
}

TEST_CASE("however an #include is spelled, an edit of its file is noticed or nothing is cached") {
  write_bytes("value.h", "1");
  for (const char* code :
       {"/* c */ #include \"value.h\"", "#/**/include \"value.h\"", "#inc\\\nlude \"value.h\"",
        "#include \"val\\\r\nue.h\"", "#include /*\n*/ <value.h>", "%:include \"value.h\"",
        "\xef\xbb\xbf#\finclude\"value.h\"", "char c = '\"'; int n = 1'0; /* \" */\n#/**/include \"value.h\"",
        "auto s = R\"(/*)\";\n#/**/include \"value.h\"", "#if HAS(<value.h>)\n#endif"}) {
    const detail::IncludedFiles files = detail::find_included_files({code});
    CHECK_MESSAGE((files.complete && contains(files.description, "value.h")), std::string(code));
  }
  for (const char* code :
       {"/* c */ #include H", "#/**/include H", "#\\\ninclude H", "#if __has_include(H)", "?\?=include H"})
    CHECK_MESSAGE(!detail::find_included_files({code}).complete, std::string(code));
}

TEST_CASE("CUDA's headers and CUB need no options, and the user's own come first") {
  need_nvrtc();
  if (detail::own_header_folders(availability(Library::nvrtc)->path).empty()) skip("NVRTC has no headers here");
  CudaSource source{"#include <cuda_fp16.h>\n#include <cub/warp/warp_reduce.cuh>\n__device__ __half h;"};
  CHECK_FALSE(was_cached(source));
  CHECK(was_cached(source));
  write_bytes("own/cuda_fp16.h", "__device__ int from_the_user;");
  CHECK_HAS(compile_to_ptx({"#include <cuda_fp16.h>", {"-I" + here("own")}}, "sm_80").value().image, "from_the_user");
}

TEST_CASE("the headers that NVRTC carries serve where none is installed") {
  set_env("CUSHIM_NVRTC_PATH", built("NVRTC_WITH_HEADERS"));
  const CudaSource source{"#include <cuda_fp16.h>\n#include <cuda/std/array>\n__device__ __half h;"};
  CHECK(in_fork([&] {
          set_env("CUSHIM_CACHE_DIR", "off");
          fs::create_directory("temporary");
          set_env("TMPDIR", here("temporary"));
          return outcome(compile_to_ptx(source, "sm_80")) + (fs::is_empty("temporary") ? "" : ", and files are left");
        }) == "ok");
  CHECK_FALSE(was_cached(scale));
  CHECK(only_entry().ends_with(".cushim-kernel"));
  CHECK_FALSE(was_cached(source));
  CHECK(was_cached(source));
  CHECK_HAS(explanation(compile_to_ptx({"#include <nowhere.h>"}, "sm_80")), "-headers");
}

TEST_CASE("a byte-order mark is no error: in the source, in an embedded header, or in a file") {
  need_nvrtc();
  const std::string mark = "\xef\xbb\xbf";
  write_bytes("include/outer.h", mark + "#include \"deep/inner.h\"\r\n");
  write_bytes("include/deep/inner.h", mark + "#pragma once\r\n#include \"beside.h\"\r\nconst int a = B;\r\n");
  const CudaSource source{mark + "#include <outer.h>\n#include <deep/inner.h>\n#include \"embedded.h\"",
                          {"-Iinclude"},
                          {{"embedded.h", mark + "__device__ int value = a;"}}};
  for (const char* value : {"1234", "5678"}) {
    write_bytes("include/deep/beside.h", cat("#define B ", value));
    CHECK_HAS(compile_to_ptx(source, "sm_80").value().image, value);
  }
  CHECK_HAS(explanation(compile_to_ptx({std::string("\xff\xfei\0", 4)}, "sm_80")), "UTF-16");
}

TEST_CASE("headers are found under a folder whose name is not ASCII") {
  for (const char* folder : {"J\xc3\xbcrgen", "\xe5\xb1\xb1\xe7\x94\xb0"}) {
    write_bytes(cat(folder, "/value.h"), "__device__ int value = 1234;");
    CHECK(std::ifstream(platform::narrow_path(here(folder)) + "/value.h").is_open());
    if (!is_available(Library::nvrtc)) continue;
    CHECK_HAS(compile_to_ptx({"#include <value.h>", {"-I" + here(folder)}}, "sm_80").value().image, "1234");
  }
}

TEST_CASE("format 2 stays as it is") {
  const detail::DiskCache cache = detail::DiskCache::open().value();
  cache.write("key", {"image", {}, "log"}, detail::stamp_files({"gone.h"}));
  CHECK(read_bytes(only_entry()).starts_with("13:cushim kernel1:23:key28:13:6:gone.h3:0@05:image3:log16:"));
  CHECK(cache.read("key").value().image == "image");
}

TEST_CASE("an edit deep in NVRTC's own headers is a miss") {
  write_bytes("own/outer.h", "#include <deep/inner.h>");
  write_bytes("own/deep/inner.h", "1");
  const detail::DiskCache cache = detail::DiskCache::open().value();
  const auto paths =
      detail::find_included_files({"#include <outer.h>\n#if __has_include(<later.h>)"}, {here("own")}).own_paths;
  for (const char* edited : {"own/deep/inner.h", "own/later.h"}) {
    cache.write("key", {"image", {}, ""}, detail::stamp_files(paths));
    CHECK(cache.read("key").value().image == "image");
    write_bytes(edited, "22");
    CHECK_FALSE(cache.read("key"));
  }
}

TEST_CASE("NVRTC's headers are found in each way that it is packaged") {
  const auto folders = [](const std::string& library, const std::vector<std::string>& headers) {
    for (const std::string& header : headers) write_bytes(header, "");
    std::string found;
    for (const std::string& folder :
         detail::own_header_folders(here(library + "/" + loader::file_name_of(Library::nvrtc, 13)))) {
      append_item(found, " ", fs::relative(as_path(folder)).generic_string());
    }
    return found;
  };
  CHECK(folders("a/lib64", {"a/include/cuda_fp16.h", "a/include/cccl/x"}) == "a/include a/include/cccl");
  CHECK(folders("b/bin/x64", {"b/include/cuda_fp16.h"}) == "b/include");
  CHECK(folders("c/lib", {"c/include/zlib.h", "c/targets/x/include/cuda_fp16.h"}) == "c/targets/x/include");
  CHECK(folders("d/nvidia/cu13/lib", {"d/nvidia/cu13/include/x", "d/nvidia/cuda_runtime/include/x"}) ==
        "d/nvidia/cu13/include");
  set_env("PYTHONPATH", here("f"));
  CHECK(folders("e/nvidia/cuda_nvrtc/lib", {"e/nvidia/cuda_runtime/include/x", "f/nvidia/cuda_cccl/include/x"}) ==
        "e/nvidia/cuda_runtime/include f/nvidia/cuda_cccl/include");
  CHECK(folders("h/Library/bin", {"h/Library/include/cuda_fp16.h", "h/Library/include/targets/x64/cccl/x"}) ==
        "h/Library/include h/Library/include/targets/x64 h/Library/include/targets/x64/cccl");
  CHECK(folders("g/lib", {"g/include/zlib.h"}).empty());
}

TEST_CASE("a second process gets a hit without loading NVRTC") {
  const std::string first =
      in_fork([] { return is_available(Library::nvrtc) ? compile_to_ptx(scale, "sm_80").value().image : ""; });
  if (first.empty()) skip("NVRTC is not installed");
  CHECK(compile_to_ptx(scale, "sm_80").value().image == first);
  for (const int major : {12, 13}) CHECK_FALSE(platform::mapped_library(loader::file_name_of(Library::nvrtc, major)));
}

TEST_CASE("a cache that cannot be written only costs a compile") {
  write_bytes("cache", "a file where the folder should be");
  need_nvrtc();
  CHECK_FALSE(was_cached(scale));
  CHECK_FALSE(was_cached(scale));
}

TEST_CASE("the cache can be turned off") {
  set_env("CUSHIM_CACHE_DIR", "Off");
  CHECK_FALSE(detail::DiskCache::open());
}

TEST_CASE("the cache's folder is private, and one that others can write is not used") {
  skip_on_windows("this needs POSIX permissions");
  REQUIRE(detail::DiskCache::open());
  CHECK(fs::status("cache").permissions() == fs::perms::owner_all);
  fs::permissions("cache", fs::perms::all);
  CHECK_FALSE(detail::DiskCache::open());
}

TEST_CASE("format 1 stays as it is, and any damage to an entry is a miss") {
  const detail::DiskCache cache = detail::DiskCache::open().value();
  cache.write("key", {"image", {{"f<int>", "_Z1f"}}, "log"});
  const std::string path = only_entry(), bytes = read_bytes(path);
  CHECK(path == "cache/3dc94a19365b10ec.cushim-kernel");
  CHECK(bytes == "13:cushim kernel1:13:key26:5:image3:log6:f<int>4:_Z1f16:c2d6143f42fd2aab");
  CHECK(cache.read("key").value().lowered_names.at("f<int>") == "_Z1f");
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    std::string flipped = bytes;
    flipped[i] ^= 1;
    for (const std::string& damaged : {flipped, bytes.substr(0, i)}) {
      write_bytes(path, damaged);
      REQUIRE_MESSAGE(!cache.read("key"), damaged);
    }
  }
}

TEST_CASE("another key's entry under this key's name is a miss") {
  const detail::DiskCache cache = detail::DiskCache::open().value();
  cache.write("other", {"wrong", {}, ""});
  fs::rename(only_entry(), "cache/" + hex(detail::fingerprint("key"), 16) + ".cushim-kernel");
  CHECK_FALSE(cache.read("key"));
}

TEST_CASE("the cache stays within its size, and spares what is not its own") {
  write_bytes("cache/notes.txt", std::string(50000, 'x'));
  const detail::DiskCache cache(here("cache"), 20000);
  for (int i = 0; i < 100; ++i) cache.write(cat(i), {std::string(500, 'k'), {}, ""});
  std::uintmax_t total = 0;
  for (const auto& file : fs::directory_iterator("cache")) total += file.file_size();
  CHECK(total > 60000);
  CHECK(total <= 70000);
  CHECK(cache.read("99"));
}

TEST_CASE("writers of one key never let a reader see a mixture") {
  const detail::DiskCache cache = detail::DiskCache::open().value();
  on_threads(4, [&](int thread) {
    for (int round = 0; round < 50; ++round) {
      cache.write("key", {std::string(20000, static_cast<char>('a' + thread)), {}, ""});
      const auto entry = cache.read("key");
      if (!platform::is_windows) CHECK(entry);  // Windows refuses to open a file while it is being replaced
      if (entry) CHECK(entry->image == std::string(20000, entry->image[0]));
    }
  });
  CHECK(only_entry().ends_with(".cushim-kernel"));
}
