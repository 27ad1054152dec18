#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct archive;

namespace tarjuma {

// Streams the lines of a plain, gz, xz, zstd or bz2 file. Only LF ends a line: a stray CR or
// U+2028 must not shift one side of a parallel corpus against the other.
class LineReader {
 public:
  explicit LineReader(std::filesystem::path path);
  // Plain text only: looking for a compression header would wait for more than the first line.
  static LineReader standard_input() { return {}; }

  // Appends the next line, without its LF, to `text`. False at the end of the file.
  bool append_line(std::string& text);
  int64_t lines_read() const { return lines_read_; }

  std::string name() const { return path_.string(); }
  // True if the next line has yet to be typed, or sent down the pipe.
  bool would_wait() const;

 private:
  LineReader();

  bool read_block();
  bool read_standard_input();
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  std::vector<char> buffer_;  // For standard input, which has no archive.
  std::string_view block_;
  bool ended_ = false;
  int64_t lines_read_ = 0;
};

}  // namespace tarjuma
