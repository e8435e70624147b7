// A plug-in with its own copy of cushim.
#include <cstdio>

#include "cushim/cushim.hpp"

#ifdef _WIN32
#define PLUGIN extern "C" __declspec(dllexport)
#else
#define PLUGIN extern "C"
#endif

PLUGIN bool plugin_asks() { return cushim::is_available(); }
PLUGIN bool plugin_finds_nvrtc() { return cushim::is_available(cushim::Library::nvrtc); }
PLUGIN bool plugin_takes_a_stream() { return cushim::context() && cushim::context()->thread_stream(); }
PLUGIN bool plugin_takes_a_workspace() { return cushim::blas() && cushim::blas_lt_workspace(); }
PLUGIN void plugin_prints_nvrtc() { std::puts(cushim::availability(cushim::Library::nvrtc).value().path.c_str()); }
PLUGIN bool plugin_takes_each_handle() { return cushim::blas() && cushim::blas_lt() && cushim::dnn(); }
