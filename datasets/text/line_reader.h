#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "datasets/text/text_stream.h"

namespace tarjuma {

// Of a line, or of a record in a table.
constexpr size_t kLongestLine = 100'000'000;

// One language's segments, from a text file or a table.
class SegmentReader {
 public:
  virtual ~SegmentReader() = default;

  // Appends the next segment, which has no LF, to `text`. False at the end.
  virtual bool append_line(std::string& text) = 0;
  // Where the latest segment stands, for messages.
  virtual const std::string& name() const = 0;
  virtual int64_t line_number() const = 0;
};

// Only LF ends a line: a stray CR or U+2028 must not shift one side of a corpus against the other.
class LineReader final : public SegmentReader {
 public:
  explicit LineReader(const std::filesystem::path& path) : stream_(path) {}
  static LineReader standard_input() { return {}; }

  bool append_line(std::string& text) override;
  const std::string& name() const override { return stream_.name(); }
  int64_t line_number() const override { return lines_read_; }

  // True if the next line has yet to be typed, or sent down the pipe.
  bool would_wait() const;

 private:
  LineReader() = default;

  TextStream stream_;
  std::string_view block_;
  int64_t lines_read_ = 0;
};

}  // namespace tarjuma
