// Apart from error.cpp, so that a program which prints nothing links no iostreams.
#include <ostream>

#include "cushim/availability.hpp"

namespace cushim {

std::ostream& operator<<(std::ostream& out, Library library) { return out << to_string(library); }
std::ostream& operator<<(std::ostream& out, Reason reason) { return out << to_string(reason); }
std::ostream& operator<<(std::ostream& out, const Error& error) { return out << to_string(error); }
std::ostream& operator<<(std::ostream& out, const Version& version) { return out << to_string(version); }

}  // namespace cushim
