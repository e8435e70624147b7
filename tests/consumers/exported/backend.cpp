#include <cushim/cushim.hpp>

bool has_gpu() { return cushim::is_available(); }
