#include "platform/shared_memory.hpp"

#include "base/text.hpp"
#include "platform/windows/win32.hpp"

namespace cushim::platform {

SharedMemory::SharedMemory(std::size_t size)
    : name_(cat("Local\\cushim-", GetCurrentProcessId(), "-", GetTickCount64())) {
  const HANDLE mapping =
      CreateFileMappingA(INVALID_HANDLE_VALUE, nullptr, PAGE_READWRITE, 0, static_cast<DWORD>(size), name_.c_str());
  if (!mapping) return;
  handle_ = reinterpret_cast<std::intptr_t>(mapping);
  data_ = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, size);
}

SharedMemory::~SharedMemory() {
  if (data_) UnmapViewOfFile(data_);
  if (handle_ != -1) CloseHandle(reinterpret_cast<HANDLE>(handle_));
}

void* attach_shared_memory(const std::string& name, std::size_t size) {
  const HANDLE mapping = name.empty() ? nullptr : OpenFileMappingA(FILE_MAP_WRITE, FALSE, name.c_str());
  if (!mapping) return nullptr;
  void* data = MapViewOfFile(mapping, FILE_MAP_WRITE, 0, 0, size);
  CloseHandle(mapping);
  return data;
}

}  // namespace cushim::platform
