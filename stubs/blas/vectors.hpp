// What the routines of level 1 share.
#pragma once

#include "blas/handle.hpp"

namespace cushim::sim::blas {

/// A count below 0 is taken as 0, as BLAS has it.
inline Array vector_of(const char* what, const Typed& numbers, std::int64_t count, std::int64_t increment) {
  return {what, numbers.pointer, numbers.element, {{std::max<std::int64_t>(count, 0), increment}}};
}

inline std::int64_t length_of(const Array& vector) { return vector.axes[0].count; }
inline std::int64_t increment_of(const Array& vector) { return vector.axes[0].stride; }

/// Such as "n=4 x=buffer1:f32[1] y=buffer2:f32[-2]".
template <class... More>
std::string describe_vectors(const Array& first, const More&... more) {
  const auto one = [](const Array& vector) { return cat(" ", vector.describe(), "[", increment_of(vector), "]"); };
  return cat("n=", length_of(first), one(first), one(more)...);
}

/// Refuses an argument of an Ex routine whose type is not `wanted`.
inline void expect_type(const char* what, const Element& given, const Element& wanted) {
  if (given != wanted)
    fail_and_explain(not_supported, cat("the type of ", what, " is ", given.name, ", and must be ", wanted.name));
}

/// The type that a routine computes in, given that of its vectors.
inline Element execution_element(const Element& x) { return x == f64 ? f64 : f32; }

/// Refuses an Ex routine's vectors unless they are floats, and an execution type that does not go with them.
inline void expect_execution(Type x_type, Type execution) {
  const Element x = element_of(x_type);
  if (!x.is_floating() || x.is_fp8())
    fail_and_explain(not_supported, cat("the type of x is ", x.name, ", and must be f16, bf16, f32 or f64"));
  expect_type("the execution", element_of(execution), execution_element(x));
}

}  // namespace cushim::sim::blas
