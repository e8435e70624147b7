// A value or an Error, spelled as std::expected is.
#pragma once

#include <exception>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>

#include "cushim/error.hpp"

namespace cushim {

/// What value() throws for an error. Where exceptions are off nothing catches it, so the program terminates.
class CUSHIM_API BadResultAccess : public std::exception {
 public:
  explicit BadResultAccess(const Error& error);
  const char* what() const noexcept override;
  const Error& error() const noexcept { return error_; }

 private:
  Error error_;
  std::shared_ptr<const std::string> text_;  // shared, since copying an exception must not throw
};

template <class T>
class Result;

namespace detail {

[[noreturn]] CUSHIM_API void throw_bad_access(const Error& error);

template <class T>
struct ResultOf {
  using type = Result<T>;
};
template <class T>
struct ResultOf<Result<T>> {
  using type = Result<T>;
};

/// Calls `function`, and wraps what it returns in a Result unless it is one.
template <class Function, class... Arguments>
auto call_for_result(Function& function, const Arguments&... arguments) ->
    typename ResultOf<std::remove_cvref_t<decltype(function(arguments...))>>::type {
  if constexpr (std::is_void_v<decltype(function(arguments...))>) {
    function(arguments...);
    return {};
  } else {
    return function(arguments...);
  }
}

}  // namespace detail

/// As with std::expected, `*`, `->` and error() do not check which of the two is there. value() does.
template <class T>
class [[nodiscard]] Result {
 public:
  using value_type = T;
  using error_type = Error;

  template <class U = T>
    requires(!std::is_same_v<std::remove_cvref_t<U>, Result> && !std::is_same_v<std::remove_cvref_t<U>, Error> &&
             std::is_convertible_v<U, T>)
  Result(U&& value) : state_(std::in_place_index<0>, std::forward<U>(value)) {}
  template <class... Arguments>
  explicit Result(std::in_place_t, Arguments&&... arguments)
      : state_(std::in_place_index<0>, std::forward<Arguments>(arguments)...) {}
  Result(const Error& error) : state_(std::in_place_index<1>, error) {}

  bool has_value() const noexcept { return state_.index() == 0; }
  explicit operator bool() const noexcept { return has_value(); }

  T* operator->() noexcept { return std::get_if<0>(&state_); }
  const T* operator->() const noexcept { return std::get_if<0>(&state_); }
  T& operator*() & noexcept { return *operator->(); }
  const T& operator*() const& noexcept { return *operator->(); }
  // A temporary gives up its value, so that `auto&& lease = *blas();` does not dangle.
  T operator*() && { return std::move(**this); }

  T& value() & {
    require_value();
    return **this;
  }
  const T& value() const& {
    require_value();
    return **this;
  }
  T value() && {
    require_value();
    return std::move(**this);
  }

  template <class U = T>
  T value_or(U&& fallback) const& {
    return has_value() ? **this : static_cast<T>(std::forward<U>(fallback));
  }
  template <class U = T>
  T value_or(U&& fallback) && {
    return has_value() ? std::move(**this) : static_cast<T>(std::forward<U>(fallback));
  }

  const Error& error() const noexcept { return *std::get_if<1>(&state_); }

 private:
  void require_value() const {
    if (!has_value()) detail::throw_bad_access(error());
  }

  std::variant<T, Error> state_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  using value_type = void;
  using error_type = Error;

  Result() noexcept = default;
  Result(const Error& error) noexcept : error_(error) {}

  bool has_value() const noexcept { return !error_; }
  explicit operator bool() const noexcept { return has_value(); }
  void operator*() const noexcept {}
  void value() const {
    if (error_) detail::throw_bad_access(*error_);
  }
  const Error& error() const noexcept { return *error_; }

 private:
  std::optional<Error> error_;
};

}  // namespace cushim

/// Returns the expression's error, if it has one.
#define CUSHIM_TRY(...)                                                         \
  do {                                                                          \
    if (const auto& cushim_tried = (__VA_ARGS__); !cushim_tried) [[unlikely]] { \
      return cushim_tried.error();                                              \
    }                                                                           \
  } while (false)

/// The same, and otherwise declares `name` as a reference to its value.
#define CUSHIM_LET(name, ...)         \
  auto name##_result = (__VA_ARGS__); \
  if (!name##_result) [[unlikely]]    \
    return name##_result.error();     \
  [[maybe_unused]] auto& name = *name##_result /* NOLINT(bugprone-macro-parentheses) */
