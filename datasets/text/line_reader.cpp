#include "datasets/text/line_reader.h"

#include <algorithm>

#include "support/error.h"

namespace tarjuma {

bool LineReader::would_wait() const { return !block_.contains('\n') && stream_.would_wait(); }

bool LineReader::append_line(std::string& text) {
  const size_t start = text.size();
  size_t end = block_.find('\n');
  while (end == std::string_view::npos) {
    if (text.size() - start + block_.size() > kLongestLine) {
      throw InputError("{}:{}: the line is over {} MB. Only LF ends a line", name(),
                       lines_read_ + 1, kLongestLine / 1'000'000);
    }
    text.append(block_);
    block_ = stream_.next_block(lines_read_ + 1);
    if (block_.empty()) {
      if (text.size() == start) return false;
      if (lines_read_++ > 0 || std::ranges::count(std::string_view(text).substr(start), '\r') < 2)
        return true;
      throw InputError("{}:1: its lines end in CR alone. Save it with LF or CRLF", name());
    }
    end = block_.find('\n');
  }
  text.append(block_.substr(0, end));
  block_.remove_prefix(end + 1);
  ++lines_read_;
  return true;
}

}  // namespace tarjuma
