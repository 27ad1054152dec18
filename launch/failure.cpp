#include "launch/failure.h"

#include <c10/util/Exception.h>
#include <spdlog/spdlog.h>

#include <filesystem>
#include <new>

#include "support/error.h"
#include "support/progress.h"

namespace tarjuma {

ExitCode report_failure(std::string_view prefix) {
  end_progress();
  try {
    throw;
  } catch (const InputError& error) {
    spdlog::error("{}{}", prefix, error.what());
    return kBadInput;
  } catch (const ResumableError& error) {
    spdlog::error("{}{}", prefix, error.what());
    return kResumable;
  } catch (const std::filesystem::filesystem_error& error) {
    spdlog::error("{}{}: {}", prefix, error.path1().string(), error.code().message());
  } catch (const std::bad_alloc&) {
    spdlog::error("{}out of memory. Use fewer ranks or threads, or set --memory-limit", prefix);
  } catch (const c10::Error& error) {
    spdlog::error("{}{}", prefix, error.what_without_backtrace());
  } catch (const std::exception& error) {
    spdlog::error("{}{}", prefix, error.what());
  }
  return kFailed;
}

}  // namespace tarjuma
