#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace tarjuma {

// A failure whose message names the cause and the way out. Exit code 1.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Bad usage or input, which the user can mend. Exit code 2.
class InputError : public Error {
 public:
  using Error::Error;
};

// The job ends, and running it again will go on. Exit code 75.
class ResumableError : public Error {
 public:
  using Error::Error;
};

}  // namespace tarjuma
