#include "datasets/tables/table.h"
#include "datasets/text/text_lines.h"
#include "datasets/text/unicode.h"
#include "support/files.h"
#include "support/record.h"

namespace tarjuma {
namespace {

using Object = nlohmann::ordered_json;

class JsonLines final : public TableReader {
 public:
  explicit JsonLines(const fs::path& path) : lines_(path) {}

  bool next(Record& record) override {
    std::string line;
    do {
      if (!read_line(lines_, line)) return false;
    } while (is_blank(line));
    line_number_ = lines_.line_number();
    record.clear();
    add_cells(parse(line), "", record);
    return true;
  }

 private:
  Object parse(const std::string& line) const {
    constexpr int kDeepest = 16;
    constexpr size_t kLongestRecord = kLongestLine / 10;
    if (line.size() > kLongestRecord)
      fail(fmt::format("is over {} MB", kLongestRecord / 1'000'000));
    const auto check_depth = [&](int depth, Object::parse_event_t /*event*/,
                                 const Object& /*value*/) {
      if (depth > kDeepest) fail(fmt::format("is nested over {} deep", kDeepest));
      return true;
    };
    Object object = Object::parse(line, check_depth, /*allow_exceptions=*/false);
    if (!object.is_object()) fail("is not a JSON object");
    return object;
  }

  // The text in {"translation": {"hi": "..."}} is named translation.hi.
  static void add_cells(const Object& object, const std::string& prefix, Record& record) {
    constexpr size_t kLongestName = 256;
    for (const auto& [key, value] : object.items()) {
      if (key.empty() || prefix.size() + key.size() > kLongestName) continue;
      if (value.is_object()) {
        add_cells(value, prefix + key + '.', record);
      } else if (value.is_string() || value.is_number()) {
        record.push_back(
            {prefix + key, value.is_string() ? value.get<std::string>() : value.dump()});
      }
    }
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw InputError("{}:{}: {}. JSON Lines has one object on each line", lines_.name(),
                     line_number_, problem);
  }

  LineReader lines_;
};

}  // namespace

std::unique_ptr<TableReader> open_json_lines(const fs::path& path) {
  return std::make_unique<JsonLines>(path);
}

}  // namespace tarjuma
