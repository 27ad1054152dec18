#include "datasets/prepare/workbench.h"

#include <fcntl.h>

#include "support/checksum.h"
#include "support/files.h"
#include "support/record.h"

namespace tarjuma {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stretch, corpus, part, first_line, lines)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Groundwork, fingerprint, uncleaned_languages, stretches)

namespace {

constexpr RecordFormat kGroundworkFormat{"tarjuma groundwork", 1};
constexpr std::string_view kGroundworkFile = "plan.json";

}  // namespace

Workbench::Workbench(const fs::path& data_folder)
    : folder_(data_folder.parent_path() /
              fmt::format(".{}.work", data_folder.filename().string())) {}

void Workbench::start(const Groundwork& groundwork, const std::string& vocabulary,
                      const Factoring& factoring) const {
  write_folder(folder_, [&](const fs::path& draft) {
    write_file(draft / kVocabularyFile, vocabulary);
    factoring.write(draft);
    write_record(draft / kGroundworkFile, kGroundworkFormat, groundwork);
  });
}

std::optional<Groundwork> Workbench::groundwork() const {
  try {
    return read_record(folder_ / kGroundworkFile, kGroundworkFormat).get<Groundwork>();
  } catch (const InputError&) {
    return std::nullopt;
  }
}

// The file has a line with a checksum, a line of JSON, and the arrays. It is not synced, since the
// checksum shows whether it is whole.
void Workbench::put(size_t number, const EncodedStretch& stretch) const {
  Json heading{{"verdicts", stretch.verdicts},
               {"rows", stretch.rows.size()},
               {"dropped_text", stretch.dropped_text}};
  std::string arrays(bytes_of<Row>(stretch.rows));
  for (const Sentences& side : stretch.sides) {
    heading["sides"].push_back({side.tokens.size(), side.factors.size(), side.offsets.size()});
    for (const auto* array : {&side.tokens, &side.factors, &side.offsets})
      arrays.append(bytes_of<int32_t>(*array));
  }
  const std::string content = heading.dump() + '\n' + arrays;
  const Descriptor file(folder_ / std::to_string(number), O_WRONLY | O_CREAT | O_TRUNC);
  file.write(checksum(content) + '\n');
  file.write(content);
}

std::optional<EncodedStretch> Workbench::get(size_t number) const {
  const fs::path path = folder_ / std::to_string(number);
  if (!fs::exists(path)) return std::nullopt;
  std::string stated;
  std::ifstream file = open_file(path);
  if (!std::getline(file, stated) || file.eof()) return std::nullopt;
  std::string content(fs::file_size(path) - stated.size() - 1, ' ');
  if (!file.read(content.data(), std::ssize(content)) || checksum(content) != stated)
    return std::nullopt;

  size_t place = content.find('\n') + 1;
  const Json heading = Json::parse(content.substr(0, place));
  const auto fill = [&]<typename Value>(std::vector<Value>& values, size_t length) {
    values.resize(length);
    place += content.copy(reinterpret_cast<char*>(values.data()), length * sizeof(Value), place);
  };
  EncodedStretch stretch{.verdicts = heading.at("verdicts"),
                         .dropped_text = heading.at("dropped_text")};
  fill(stretch.rows, heading.at("rows"));
  for (const Json& lengths : heading.at("sides")) {
    Sentences& side = stretch.sides.emplace_back();
    fill(side.tokens, lengths[0]);
    fill(side.factors, lengths[1]);
    fill(side.offsets, lengths[2]);
  }
  return stretch;
}

}  // namespace tarjuma
