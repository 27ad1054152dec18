#include "datasets/text/text_stream.h"

#include <archive.h>
#include <poll.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>
#include <unistd.h>

#include <utility>

#include "support/error.h"
#include "support/files.h"

namespace tarjuma {
namespace {

// Null for UTF-8.
UConverter* converter_for(std::string_view start) {
  UErrorCode status = U_ZERO_ERROR;
  const char* name = ucnv_detectUnicodeSignature(start.data(), static_cast<int32_t>(start.size()),
                                                 nullptr, &status);
  if (name == nullptr || !std::string_view(name).ends_with('E')) return nullptr;  // BE or LE.
  UConverter* converter = ucnv_open(name, &status);
  ucnv_setToUCallBack(converter, UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  if (U_FAILURE(status) != 0) throw Error("cannot read {}: {}", name, u_errorName(status));
  return converter;
}

}  // namespace

TextStream::TextStream(const fs::path& path)
    : name_(path),
      archive_(archive_read_new(), archive_read_free),
      converter_(nullptr, ucnv_close) {
  constexpr size_t kBlockBytes = size_t{256} << 10;
  open_file(path);  // Its message for a missing file is better than libarchive's.
  archive_read_support_filter_gzip(archive_.get());
  archive_read_support_filter_xz(archive_.get());
  archive_read_support_filter_zstd(archive_.get());
  archive_read_support_filter_bzip2(archive_.get());
  archive_read_support_format_raw(archive_.get());
  archive_read_support_format_empty(archive_.get());
  if (archive_read_open_filename(archive_.get(), path.c_str(), kBlockBytes) != ARCHIVE_OK) fail(1);
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(archive_.get(), &entry);
  has_ended_ = status == ARCHIVE_EOF;
  if (!has_ended_ && status != ARCHIVE_OK) fail(1);
}

TextStream::TextStream()
    : name_("standard input"),
      archive_(nullptr, archive_read_free),
      converter_(nullptr, ucnv_close),
      typed_(size_t{64} << 10, ' ') {}

bool TextStream::would_wait() const {
  constexpr int kPatienceMilliseconds = 5;
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return !archive_ && !has_ended_ && poll(&input, 1, kPatienceMilliseconds) == 0;
}

std::string_view TextStream::next_block(int64_t line) {
  std::string_view block;
  while (block.empty() && !has_ended_ && !is_broken_) {
    block = read_bytes(line);
    if (!std::exchange(has_begun_, true) && !block.empty()) converter_.reset(converter_for(block));
    if (converter_) block = convert(block);
  }
  if (block.empty() && is_broken_) {
    UErrorCode status = U_ZERO_ERROR;
    throw InputError("{}:{}: begins as {}, and is damaged or cut short here", name_, line,
                     ucnv_getName(converter_.get(), &status));
  }
  return block;
}

std::string_view TextStream::read_bytes(int64_t line) {
  if (!archive_) {
    const ssize_t size = read(STDIN_FILENO, typed_.data(), typed_.size());
    if (size < 0) throw InputError("{}: cannot read: {}", name_, last_system_error());
    has_ended_ = size == 0;
    return {typed_.data(), static_cast<size_t>(size)};
  }
  const void* bytes = nullptr;
  size_t size = 0;
  la_int64_t offset = 0;
  const int status = archive_read_data_block(archive_.get(), &bytes, &size, &offset);
  has_ended_ = status == ARCHIVE_EOF;
  if (has_ended_) return "";
  if (status != ARCHIVE_OK) fail(line);
  return {static_cast<const char*>(bytes), size};
}

std::string_view TextStream::convert(std::string_view bytes) {
  std::u16string wide(bytes.size() / 2 + 4, u' ');
  char16_t* end = wide.data();
  const char* next = bytes.data();
  UErrorCode status = U_ZERO_ERROR;
  ucnv_toUnicode(converter_.get(), &end, end + wide.size(), &next, next + bytes.size(), nullptr,
                 static_cast<UBool>(has_ended_), &status);
  is_broken_ = U_FAILURE(status) != 0;
  converted_.clear();
  return icu::UnicodeString(wide.data(), static_cast<int32_t>(end - wide.data()))
      .toUTF8String(converted_);
}

void TextStream::fail(int64_t line) const {
  const char* reason = archive_error_string(archive_.get());
  throw InputError("{}:{}: the file is damaged or cut short ({})", name_, line,
                   reason != nullptr ? reason : "cannot decompress");
}

}  // namespace tarjuma
