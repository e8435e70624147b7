// The folders from which Python imports, where NVIDIA's wheels may be.
#pragma once

#include <string>
#include <vector>

#include "platform/library.hpp"

namespace cushim::loader {

/// Those of the interpreter that runs in this process, in its own order. None outside Python.
std::vector<platform::SearchFolder> interpreter_sites();
/// Where a frozen program keeps its packages, as PyInstaller, Nuitka and cx_Freeze lay them out.
std::vector<platform::SearchFolder> bundle_sites();
/// Those that the environment names, and those that hold cushim's own binary.
std::vector<platform::SearchFolder> environment_sites();

/// The site folder that holds a file of one of NVIDIA's wheels. Empty for any other file.
std::string site_of_wheel_file(const std::string& path);

}  // namespace cushim::loader
