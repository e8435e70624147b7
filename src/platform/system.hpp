// Which system this is, as constants, so that no other folder needs the preprocessor.
#pragma once

#include <string_view>

namespace cushim::platform {

enum class Format { elf, pe, mach_o };
enum class Cpu { x86_64, arm64, ppc64, other };

#if defined(_WIN32)
inline constexpr Format native_format = Format::pe;
#elif defined(__APPLE__)
inline constexpr Format native_format = Format::mach_o;
#else
inline constexpr Format native_format = Format::elf;
#endif

#if defined(__x86_64__) || defined(_M_X64)
inline constexpr Cpu native_cpu = Cpu::x86_64;
#elif defined(__aarch64__) || defined(_M_ARM64)
inline constexpr Cpu native_cpu = Cpu::arm64;
#elif defined(__powerpc64__)
inline constexpr Cpu native_cpu = Cpu::ppc64;
#else
inline constexpr Cpu native_cpu = Cpu::other;
#endif

inline constexpr bool is_windows = native_format == Format::pe;
inline constexpr bool is_macos = native_format == Format::mach_o;
inline constexpr bool is_linux = native_format == Format::elf;

inline constexpr std::string_view list_separator = is_windows ? ";" : ":";
inline constexpr std::string_view folder_separators = is_windows ? "\\/" : "/";
inline constexpr const char* library_path_variable = is_windows ? "PATH"
                                                     : is_macos ? "DYLD_LIBRARY_PATH"
                                                                : "LD_LIBRARY_PATH";

}  // namespace cushim::platform
