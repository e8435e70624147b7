#include "loader/quirks/rules.hpp"

namespace cushim::loader {

Rules rules_of(Library library) {
  switch (library) {
    case Library::driver: return {check_driver, verify_driver};
    case Library::nvml: return {check_nvml, verify_nvml};
    case Library::blas: return {check_blas, verify_blas};
    case Library::blas_lt: return {check_blas_lt, verify_blas_lt};
    case Library::dnn: return {check_dnn, verify_dnn};
    case Library::nvrtc: return {check_toolkit_library, verify_nvrtc};
    case Library::jit_link: return {check_toolkit_library, verify_jit_link};
    default: return {check_toolkit_library, verify_toolkit_library};
  }
}

}  // namespace cushim::loader
