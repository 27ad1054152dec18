#include "support/record.h"

#include "support/checksum.h"
#include "support/error.h"
#include "support/files.h"

namespace tarjuma {

void write_record(const fs::path& path, RecordFormat format, Json content) {
  content["format"] = format.name;
  content["format_version"] = format.version;
  content["checksum"] = checksum(content.dump());
  write_file(path, content.dump(1) + '\n');
}

Json read_record(const fs::path& path, RecordFormat format) {
  Json content = Json::parse(open_file(path), nullptr, /*allow_exceptions=*/false);
  if (!content.is_object() || content["format"] != Json(format.name)) {
    throw InputError("{}: is damaged, or is not a {} file", path.string(), format.name);
  }
  if (content["format_version"] > format.version) {
    throw NewerFormatError("{}: has format version {}, and this tarjuma reads up to {}. Upgrade it",
                           path.string(), content["format_version"].dump(), format.version);
  }
  const Json stated = content["checksum"];
  content.erase("checksum");
  if (stated != checksum(content.dump())) {
    throw InputError("{}: is damaged or was edited: its checksum does not match", path.string());
  }
  return content;
}

}  // namespace tarjuma
