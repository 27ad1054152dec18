#include "datasets/text/line_reader.h"

#include <archive.h>
#include <poll.h>
#include <unistd.h>

#include "support/error.h"
#include "support/files.h"

namespace tarjuma {

LineReader::LineReader(fs::path path)
    : path_(std::move(path)), archive_(archive_read_new(), archive_read_free) {
  constexpr size_t kBlockBytes = size_t{256} << 10;
  open_file(path_);  // Its message for a missing file is better than libarchive's.
  archive_read_support_filter_gzip(archive_.get());
  archive_read_support_filter_xz(archive_.get());
  archive_read_support_filter_zstd(archive_.get());
  archive_read_support_filter_bzip2(archive_.get());
  archive_read_support_format_raw(archive_.get());
  archive_read_support_format_empty(archive_.get());
  if (archive_read_open_filename(archive_.get(), path_.c_str(), kBlockBytes) != ARCHIVE_OK) fail();
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(archive_.get(), &entry);
  ended_ = status == ARCHIVE_EOF;
  if (!ended_ && status != ARCHIVE_OK) fail();
}

LineReader::LineReader()
    : path_("standard input"), archive_(nullptr, archive_read_free), buffer_(size_t{64} << 10) {}

bool LineReader::would_wait() const {
  constexpr int kPatienceMilliseconds = 5;
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return !archive_ && !ended_ && block_.find('\n') == std::string_view::npos &&
         poll(&input, 1, kPatienceMilliseconds) == 0;
}

bool LineReader::append_line(std::string& text) {
  constexpr size_t kLongestLine = 500'000'000;  // Its tokens must fit in a shard.
  const size_t start = text.size();
  size_t end = block_.find('\n');
  while (end == std::string_view::npos) {
    if (text.size() - start > kLongestLine) {
      throw InputError("{}:{}: the line is over 500 MB. Only LF ends a line", path_.string(),
                       lines_read_ + 1);
    }
    text.append(block_);
    if (!read_block()) {
      if (text.size() == start) return false;
      ++lines_read_;
      return true;
    }
    end = block_.find('\n');
  }
  text.append(block_.substr(0, end));
  block_.remove_prefix(end + 1);
  ++lines_read_;
  return true;
}

bool LineReader::read_block() {
  block_ = {};
  if (ended_) return false;
  if (!archive_) return read_standard_input();
  const void* bytes = nullptr;
  size_t size = 0;
  la_int64_t offset = 0;
  const int status = archive_read_data_block(archive_.get(), &bytes, &size, &offset);
  ended_ = status == ARCHIVE_EOF;
  if (ended_) return false;
  if (status != ARCHIVE_OK) fail();
  block_ = {static_cast<const char*>(bytes), size};
  return true;
}

bool LineReader::read_standard_input() {
  const ssize_t size = read(STDIN_FILENO, buffer_.data(), buffer_.size());
  if (size < 0) throw InputError("{}: cannot read: {}", name(), last_system_error());
  block_ = {buffer_.data(), static_cast<size_t>(size)};
  ended_ = size == 0;
  return !ended_;
}

void LineReader::fail() const {
  const char* reason = archive_error_string(archive_.get());
  throw InputError("{}:{}: the file is damaged or cut short ({})", path_.string(), lines_read_ + 1,
                   reason != nullptr ? reason : "cannot decompress");
}

}  // namespace tarjuma
