#include "datasets/text/text_lines.h"

#include <algorithm>

#include "datasets/text/unicode.h"
#include "support/error.h"

namespace tarjuma {

void trim_line(std::string& line) {
  if (line.ends_with('\r')) line.pop_back();
  if (line.starts_with("\uFEFF")) line.erase(0, 3);
}

bool read_line(SegmentReader& reader, std::string& line) {
  line.clear();
  if (!reader.append_line(line)) return false;
  if (!is_text(line)) {
    throw InputError(
        "{}:{}: is not UTF-8, and no line of this text may be dropped. Mend the line, or save the "
        "file as UTF-8",
        reader.name(), reader.line_number());
  }
  trim_line(line);
  return true;
}

std::vector<std::string> read_lines(const std::filesystem::path& path) {
  LineReader reader(path);
  std::vector<std::string> lines;
  for (std::string line; read_line(reader, line);) lines.push_back(line);
  return lines;
}

std::string join_lines(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) text.append(line).push_back('\n');
  return text;
}

std::vector<std::string> split_lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const size_t length = lines.emplace_back(text.substr(0, text.find('\n'))).size();
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return lines;
}

}  // namespace tarjuma
