#include "datasets/tables/table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "datasets/text/languages.h"
#include "datasets/text/unicode.h"
#include "support/error.h"
#include "support/files.h"

namespace tarjuma {
namespace {

using Opener = std::unique_ptr<TableReader> (*)(const fs::path&);

Opener opener_for(const fs::path& path) {
  // A spreadsheet saves "Unicode Text", which is TSV, as .txt.
  const std::map<std::string, Opener> openers{
      {".csv", open_csv},         {".tsv", open_tsv},          {".tab", open_tsv},
      {".txt", open_tsv},         {".tmx", open_tmx},          {".jsonl", open_json_lines},
      {".json", open_json_lines}, {".ndjson", open_json_lines}};
  const auto found = openers.find(to_lower(plain_name(path).extension().string()));
  return found != openers.end() ? found->second : nullptr;
}

std::string trimmed(const std::string& text) {
  return fmt::to_string(fmt::join(split_at_blanks(text), " "));
}

// Zero unless it is all digits.
size_t number_in(const std::string& column) {
  size_t number = 0;
  const char* end = column.data() + column.size();
  return std::from_chars(column.data(), end, number).ptr == end ? number : 0;
}

std::string_view last_key(std::string_view label) { return label.substr(label.rfind('.') + 1); }

// An exact label comes first, so that pt-BR and pt-PT stay apart. The size if there is none.
size_t place_of(const std::string& column, const std::vector<std::string>& labels) {
  auto found = std::ranges::find(labels, column);
  if (found != labels.end()) return found - labels.begin();
  found = std::ranges::find_if(labels, [&](const std::string& label) {
    const std::string_view last = last_key(label);
    if (column.find_first_of("-_") == std::string::npos) return is_same_language(column, last);
    return to_lower(column) == to_lower(last);
  });
  return found - labels.begin();
}

class ColumnReader final : public SegmentReader {
 public:
  ColumnReader(const fs::path& path, std::vector<std::string> columns, size_t side)
      : name_(path), table_(TableReader::open(path)), columns_(std::move(columns)), side_(side) {}

  bool append_line(std::string& text) override {
    if (!next()) return false;
    const size_t start = text.size();
    if (place_ < record_.size()) text += record_[place_].text;
    for (size_t i = text.find('\n', start); i != std::string::npos; i = text.find('\n', i))
      text[i] = ' ';
    return true;
  }
  const std::string& name() const override { return name_; }
  int64_t line_number() const override { return table_->line_number(); }

 private:
  bool next() {
    if (!table_->next(record_)) {
      if (!is_found_ && !labels_.empty()) fail();
      return false;
    }
    if (record_.empty() || !record_[0].name.empty()) {
      find_by_name();
      return true;
    }
    return is_found_ || !find_in_first_row() || table_->next(record_);
  }

  // A record may lack the language, and then its side is empty.
  void find_by_name() {
    if (record_.empty() || std::ranges::equal(record_, labels_, {}, &Cell::name)) return;
    labels_ = labels_of(record_);
    place_ = place_of(columns_[side_], labels_);
    is_found_ |= place_ < labels_.size();
  }

  // True if the row is a header.
  bool find_in_first_row() {
    const bool has_names = !std::ranges::all_of(columns_, number_in);
    for (const Cell& cell : record_) labels_.push_back(trimmed(cell.text));
    const size_t number = number_in(columns_[side_]);
    place_ = number > 0 ? number - 1 : place_of(columns_[side_], labels_);
    if (place_ >= labels_.size()) fail();
    is_found_ = true;
    return has_names || !labels_of(record_).empty();
  }

  [[noreturn]] void fail() const {
    throw InputError(
        "{}:{}: has no column {}, only these {}: {:.300}. Choose among them with columns, by name "
        "or by number",
        name_, line_number(), columns_[side_], labels_.size(),
        fmt::to_string(fmt::join(labels_, " | ")));
  }

  std::string name_;
  std::unique_ptr<TableReader> table_;
  std::vector<std::string> columns_;
  size_t side_;
  Record record_;
  std::vector<std::string> labels_;
  size_t place_ = 0;
  bool is_found_ = false;
};

}  // namespace

std::unique_ptr<TableReader> TableReader::open(const fs::path& path) {
  if (const Opener opener = opener_for(path)) return opener(path);
  throw InputError(
      "{}: a table's name must end in .csv, .tsv, .jsonl or .tmx. Save it as one of them",
      path.string());
}

fs::path plain_name(const fs::path& path) {
  const std::set<std::string> compressed{".gz", ".xz", ".zst", ".zstd", ".bz2"};
  return compressed.contains(to_lower(path.extension().string())) ? path.stem() : path.filename();
}

bool is_table(const fs::path& path) {
  return opener_for(path) != nullptr && to_lower(plain_name(path).extension().string()) != ".txt";
}

std::vector<std::string> labels_of(const Record& first) {
  const std::set<std::string> words{"source", "target",   "src",        "tgt",
                                    "trg",    "original", "translation"};
  std::vector<std::string> labels;
  for (const Cell& cell : first)
    labels.push_back(cell.name.empty() ? trimmed(cell.text) : cell.name);
  const auto known = std::ranges::count_if(labels, [&](const std::string& label) {
    return !language_named(label).empty() ||
           words.contains(to_lower(label.substr(0, label.find_first_of(" _"))));
  });
  if (!first.empty() && first[0].name.empty() && known < 2) labels.clear();
  return labels;
}

std::string language_of_label(const std::string& label) { return language_named(last_key(label)); }

std::unique_ptr<SegmentReader> open_column(const fs::path& path, std::vector<std::string> columns,
                                           size_t side) {
  return std::make_unique<ColumnReader>(path, std::move(columns), side);
}

}  // namespace tarjuma
