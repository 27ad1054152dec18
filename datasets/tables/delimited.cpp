#include <algorithm>
#include <optional>

#include "datasets/tables/table.h"
#include "datasets/text/text_lines.h"
#include "support/error.h"
#include "support/files.h"

namespace tarjuma {
namespace {

class MalformedRow : public InputError {
 public:
  using InputError::InputError;
};

enum class Quotes : uint8_t {
  text,     // They mean nothing.
  lenient,  // They wrap a cell that begins with one, as RFC 4180 has it.
  strict,   // And no other cell has any.
};

class Delimited final : public TableReader {
 public:
  Delimited(const fs::path& path, char delimiter, Quotes quotes)
      : lines_(path), delimiter_(delimiter), quotes_(quotes) {}

  bool next(Record& record) override {
    do {
      if (!next_line()) return false;
    } while (line_.empty());
    line_number_ = lines_.line_number();
    record.clear();
    for (bool has_more = true; has_more; has_more = place_++ < line_.size()) {
      const bool is_quoted = quotes_ != Quotes::text && line_[place_] == '"';
      record.push_back({.text = is_quoted ? read_quoted() : read_plain()});
      if (record.size() > kMostCells) fail(fmt::format("has over {} cells", kMostCells));
    }
    if (cells_ == 0) cells_ = record.size();
    if (record.size() != cells_) {
      fail(fmt::format("has {} cells, and the first row has {}. A cell with {} in it needs quotes",
                       record.size(), cells_,
                       delimiter_ == '\t' ? "a tab" : fmt::format("'{}'", delimiter_)));
    }
    return true;
  }

 private:
  static constexpr size_t kMostCells = 16'384;

  bool next_line() {
    line_.clear();
    place_ = 0;
    if (!lines_.append_line(line_)) return false;
    trim_line(line_);
    return true;
  }

  std::string read_plain() {
    const size_t end = std::min(line_.find(delimiter_, place_), line_.size());
    std::string cell = line_.substr(place_, end - place_);
    place_ = end;
    if (quotes_ == Quotes::strict && cell.contains('"')) fail("has a stray quote");
    return cell;
  }

  std::string read_quoted() {
    std::string cell;
    for (++place_;;) {
      const size_t quote = line_.find('"', place_);
      cell.append(line_, place_, quote - place_);
      if (quote == std::string::npos) {
        cell += '\n';
        if (cell.size() > kLongestLine / 10 || !next_line())
          fail("opens a quote that is not closed");
        continue;
      }
      place_ = quote + 1;
      if (place_ == line_.size() || line_[place_] == delimiter_) return cell;
      if (line_[place_] != '"')
        fail(R"(has text after a closing quote. Within quotes, write " as "")");
      cell += line_[place_++];
    }
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw MalformedRow("{}:{}: the row {}", lines_.name(), line_number_, problem);
  }

  LineReader lines_;
  char delimiter_;
  Quotes quotes_;
  std::string line_;
  size_t place_ = 0;
  size_t cells_ = 0;
};

// How many rows have two cells or more before any is malformed. `most` if none is.
int64_t sound_rows(Delimited table, int64_t most) {
  int64_t rows = 0;
  try {
    for (Record record; rows < most && table.next(record); ++rows) {
      if (record.size() < 2) return 0;
    }
    return most;
  } catch (const MalformedRow&) {
    return rows;
  }
}

}  // namespace

// Where the comma is the decimal mark, spreadsheets put semicolons between cells.
std::unique_ptr<TableReader> open_csv(const fs::path& path) {
  constexpr int64_t kRowsToTry = 200;
  const char delimiter = std::ranges::max({',', ';', '\t'}, {}, [&](char tried) {
    return sound_rows({path, tried, Quotes::lenient}, kRowsToTry);
  });
  return std::make_unique<Delimited>(path, delimiter, Quotes::lenient);
}

// Spreadsheets quote cells, and `paste` does not. Only a spreadsheet gets every quote right.
std::unique_ptr<TableReader> open_tsv(const fs::path& path) {
  const int64_t if_quoted = sound_rows({path, '\t', Quotes::strict}, INT64_MAX);
  const bool is_quoted =
      if_quoted == INT64_MAX || if_quoted > sound_rows({path, '\t', Quotes::text}, if_quoted + 1);
  return std::make_unique<Delimited>(path, '\t', is_quoted ? Quotes::strict : Quotes::text);
}

}  // namespace tarjuma
