#include "launch/failure.h"

#include <c10/util/Exception.h>
#include <spdlog/spdlog.h>

#include <filesystem>
#include <new>

#include "support/error.h"
#include "support/progress.h"

namespace tarjuma {

Ending describe_failure() {
  try {
    throw;
  } catch (const InputError& error) {
    return {kBadInput, error.what()};
  } catch (const ResumableError& error) {
    return {kResumable, error.what()};
  } catch (const std::filesystem::filesystem_error& error) {
    return {kFailed, fmt::format("{}: {}", error.path1().string(), error.code().message())};
  } catch (const std::bad_alloc&) {
    return {kFailed, "out of memory. Use fewer ranks or threads, or set --memory-limit"};
  } catch (const c10::Error& error) {
    return {kFailed, error.what_without_backtrace()};
  } catch (const std::exception& error) {
    return {kFailed, error.what()};
  }
}

ExitCode report_failure(std::string_view prefix) {
  end_progress();
  const auto [code, message] = describe_failure();
  spdlog::error("{}{}", prefix, message);
  return code;
}

}  // namespace tarjuma
