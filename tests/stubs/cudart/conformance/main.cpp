// With no argument, lists the sections. With one, runs it.
#include <cstring>

#include "show.hpp"

int main(int count, char** arguments) {
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  for (const Section* section : Section::all()) {
    if (count == 1) {
      std::puts(section->name);
    } else if (std::strcmp(section->name, arguments[1]) == 0) {
      section->run();
      return 0;
    }
  }
  return count == 1 ? 0 : 2;
}
