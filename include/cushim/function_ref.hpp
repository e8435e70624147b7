// Private: how templates in the public headers hand a callback to the library without allocating.
#pragma once

#include <memory>
#include <type_traits>
#include <utility>

namespace cushim::detail {

template <class Signature>
class FunctionRef;

/// Refers to a callable object that outlives it.
template <class R, class... Arguments>
class FunctionRef<R(Arguments...)> {
 public:
  template <class Callable>
    requires(!std::is_same_v<Callable, FunctionRef> && std::is_invocable_r_v<R, const Callable&, Arguments...>)
  FunctionRef(const Callable& callable) noexcept
      : callable_(std::addressof(callable)), invoke_([](const void* erased, Arguments... arguments) -> R {
          return (*static_cast<const Callable*>(erased))(std::forward<Arguments>(arguments)...);
        }) {}

  R operator()(Arguments... arguments) const { return invoke_(callable_, std::forward<Arguments>(arguments)...); }

 private:
  const void* callable_;
  R (*invoke_)(const void*, Arguments...);
};

}  // namespace cushim::detail
