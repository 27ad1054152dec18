#include "launch/filter.h"

#include <cstdio>
#include <exception>

#include "datasets/factors/factored_text.h"
#include "datasets/text/text_lines.h"
#include "support/error.h"
#include "support/files.h"

namespace tarjuma {

Input::Input(const fs::path& path)
    : reader(path.empty() ? LineReader::standard_input() : LineReader(path)) {}

bool Input::read(std::string& line) {
  if (!read_line(reader, line)) return false;
  if (has_factors) check_factored(line, reader.name(), reader.line_number());
  return true;
}

void answer_lines(Input& input, size_t window_bytes,
                  const std::function<std::string(const std::vector<std::string>&)>& answer) {
  constexpr size_t kLineOverhead = 32;  // So that blank lines fill a window too.
  for (bool has_more = true; has_more;) {
    std::vector<std::string> window;
    std::exception_ptr error;
    try {
      std::string line;
      for (size_t bytes = 0;
           bytes < window_bytes && (window.empty() || !input.reader.would_wait()) &&
           (has_more = input.read(line));
           bytes += kLineOverhead + line.size()) {
        window.push_back(line);
      }
    } catch (const InputError&) {
      error = std::current_exception();
    }
    fmt::print("{}", answer(window));
    if (std::fflush(stdout) != 0) throw Error("cannot write the output: {}", last_system_error());
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace tarjuma
