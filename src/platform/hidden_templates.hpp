// The build puts this in front of each of the library's sources.
//
// The standard library marks its templates as visible, so a plug-in with cushim would export their instances, and some
// of those keep it from ever being unloaded. The linker's --exclude-libs hides them too, but only from the
// plug-in's own link line, which is not cushim's to write: nvcc refuses -Wl from pkg-config, and -lcushim passes
// nothing.
#pragma once

#define _LIBCPP_DISABLE_VISIBILITY_ANNOTATIONS 1
#include <version>

#ifdef __GLIBCXX__
#undef _GLIBCXX_VISIBILITY
#define _GLIBCXX_VISIBILITY(visibility)
#endif
