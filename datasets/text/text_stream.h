#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

struct archive;
struct UConverter;

namespace tarjuma {

// The bytes of a plain, gz, xz, zstd or bz2 file, a block at a time. Text that a byte-order mark
// shows to be UTF-16 or UTF-32 comes as UTF-8.
class TextStream {
 public:
  explicit TextStream(const std::filesystem::path& path);
  // Standard input. It cannot be compressed: looking for a header would wait for more than a line.
  TextStream();

  // Empty at the end. Throws InputError, naming `line`, if the file is damaged.
  std::string_view next_block(int64_t line);

  const std::string& name() const { return name_; }
  bool is_converted() const { return converter_ != nullptr; }
  // True if more has yet to be typed, or sent down the pipe.
  bool would_wait() const;

 private:
  std::string_view read_bytes(int64_t line);
  std::string_view convert(std::string_view bytes);
  [[noreturn]] void fail(int64_t line) const;

  std::string name_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  std::unique_ptr<UConverter, void (*)(UConverter*)> converter_;
  std::string typed_;
  std::string converted_;
  bool has_begun_ = false;
  bool has_ended_ = false;
  bool is_broken_ = false;  // Just after the latest block.
};

}  // namespace tarjuma
