#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct archive;

namespace tarjuma {

// Streams the lines of a plain, gz, xz, zstd or bz2 file. Only LF ends a line: a stray CR or
// U+2028 must not shift one side of a parallel corpus against the other.
class LineReader {
 public:
  explicit LineReader(std::filesystem::path path);

  // Appends the next line, without its LF, to `text`. False at the end of the file.
  bool append_line(std::string& text);
  int64_t lines_read() const { return lines_read_; }

 private:
  bool read_block();
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  std::string_view block_;
  bool ended_ = false;
  int64_t lines_read_ = 0;
};

}  // namespace tarjuma
