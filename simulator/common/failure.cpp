#include "common/failure.hpp"

#include <exception>
#include <new>

namespace cushim::sim {

void fail(int status, std::string_view message) { throw Failure{status, std::string(message)}; }

Outcome catch_failures(detail::FunctionRef<int()> body, int out_of_memory, int internal_error) noexcept {
  try {
    try {
      return {body(), {}};
    } catch (Failure& failure) {
      return {failure.status, std::move(failure.message)};
    } catch (const std::bad_alloc&) {
      return {out_of_memory, "the host is out of memory"};
    } catch (const std::exception& error) {
      return {internal_error, cat("an exception was thrown: ", error.what())};
    } catch (...) {
      return {internal_error, "an exception was thrown"};
    }
  } catch (...) {  // not even the message could be allocated
    return {out_of_memory, {}};
  }
}

}  // namespace cushim::sim
