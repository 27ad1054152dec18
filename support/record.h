#pragma once

#include <nlohmann/json.hpp>

#include <filesystem>
#include <string_view>

#include "support/error.h"

namespace tarjuma {

using Json = nlohmann::json;

// A record is a JSON object that also states its format, that format's version, and its checksum.
struct RecordFormat {
  std::string_view name;
  int version;
};

class NewerFormatError : public InputError {
 public:
  using InputError::InputError;
};

void write_record(const std::filesystem::path& path, RecordFormat format, Json content);
// Throws InputError if the file is damaged or of another format, and NewerFormatError if it is from
// a later release.
Json read_record(const std::filesystem::path& path, RecordFormat format);

}  // namespace tarjuma
