#pragma once

#include "datasets/prepare/options.h"
#include "datasets/text/line_reader.h"

namespace tarjuma {

// Tells a few damaged lines from a file in another encoding, for which it throws InputError.
class EncodingCheck {
 public:
  explicit EncodingCheck(const SegmentReader& reader) : reader_(reader) {}

  // Of the reader's latest line.
  bool accepts(std::string_view line);
  void finish() const;

 private:
  const SegmentReader& reader_;
  int64_t lines_ = 0;
  int64_t broken_ = 0;
  int64_t first_broken_ = 0;
};

// Throws InputError with the two files' numbers of lines and, if it shows, where they part.
[[noreturn]] void fail_as_unequal(const AlignedFiles& files, int64_t first, int64_t second);

}  // namespace tarjuma
