#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "datasets/text/line_reader.h"

// Files that hold several languages: TSV, CSV, JSON Lines and TMX.
namespace tarjuma {

struct Cell {
  std::string name;  // A JSON key or a TMX language. Empty where only its place counts.
  std::string text;
};
using Record = std::vector<Cell>;

class TableReader {
 public:
  // By the file's extension. Throws InputError if that is not a table's.
  static std::unique_ptr<TableReader> open(const std::filesystem::path& path);
  virtual ~TableReader() = default;

  // False at the end. Throws InputError, with the line, at a record that is malformed.
  virtual bool next(Record& record) = 0;
  // Where the latest record begins.
  int64_t line_number() const { return line_number_; }

 protected:
  int64_t line_number_ = 0;
};

std::unique_ptr<TableReader> open_csv(const std::filesystem::path& path);
std::unique_ptr<TableReader> open_tsv(const std::filesystem::path& path);
std::unique_ptr<TableReader> open_json_lines(const std::filesystem::path& path);
std::unique_ptr<TableReader> open_tmx(const std::filesystem::path& path);

// Less any extension of a compressed file.
std::filesystem::path plain_name(const std::filesystem::path& path);
bool is_table(const std::filesystem::path& path);

// What tells a record's cells apart: their names, or else a header's text, or else nothing.
// A row counts as a header if two of its cells are languages, or such words as source and target.
std::vector<std::string> labels_of(const Record& first);

// The code of the language that a label such as "Hindi" or "translation.hi" stands for, or empty.
std::string language_of_label(const std::string& label);

// Reads `columns[side]`. A column is a label, the language that a label stands for, or a number
// from 1. Line breaks within a cell become spaces.
std::unique_ptr<SegmentReader> open_column(const std::filesystem::path& path,
                                           std::vector<std::string> columns, size_t side);

}  // namespace tarjuma
