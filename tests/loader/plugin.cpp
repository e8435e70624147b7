// A plug-in with its own copy of cushim.
#include "cushim/cushim.hpp"

#ifdef _WIN32
#define PLUGIN extern "C" __declspec(dllexport)
#else
#define PLUGIN extern "C"
#endif

PLUGIN bool plugin_asks() { return cushim::is_available(); }
PLUGIN bool plugin_takes_a_stream() { return cushim::context() && cushim::context()->thread_stream(); }
