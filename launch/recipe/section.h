#pragma once

#include <toml++/toml.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "launch/recipe/names.h"

namespace tarjuma {

// The values that a number may take.
struct Range {
  double least;
  double most;
  bool excludes_least = false;
  bool excludes_most = false;
};
constexpr Range kPositive{0, 1e15, true};
constexpr Range kNotNegative{0, 1e15};
constexpr Range kBelowOne{0, 1, false, true};
constexpr Range kUpToOne{0, 1, true};

// One table of a recipe. Reading a key checks its type and range. An absent key keeps the value
// that it came with, which is written into the table: what is left is the resolved recipe.
class Section {
 public:
  Section(toml::table& table, std::string name, const std::filesystem::path& file);

  void read(std::string_view key, int64_t& value, Range range);
  void read(std::string_view key, double& value, Range range);
  void read(std::string_view key, bool& value);
  void read(std::string_view key, std::string& value);
  // One string, or a list of them.
  void read(std::string_view key, std::vector<std::string>& values);
  // Letters, digits, '-' and '_', since names become folders.
  void read_name(std::string_view key, std::string& value);
  std::string read_name_or_number(std::string_view key);
  // Such as "90s", "30m" or "1h30m".
  double read_seconds(std::string_view key, std::string text);
  // A list of names, which weigh 1 each, or a table of weights.
  std::map<std::string, double> read_weights(std::string_view key);
  // One number, or a list such as [[0, 1], [5000, 0.1]] of rising steps and their values.
  std::map<int64_t, double> read_knots(std::string_view key);
  // Relative to the recipe. The resolved recipe has it absolute.
  std::filesystem::path read_path(std::string_view key, std::string text = "");
  // Each may be a glob.
  std::vector<std::filesystem::path> read_files(std::string_view key);

  template <typename Enum>
  void read_choice(std::string_view key, Enum& value, std::span<const std::string_view> names) {
    std::string name(names[static_cast<size_t>(value)]);
    read(key, name);
    value = static_cast<Enum>(choose(key, name, names));
  }
  size_t choose(std::string_view key, std::string_view name,
                std::span<const std::string_view> names) const;

  bool has(std::string_view key);
  bool has_table(std::string_view key) { return has(key) && table_->get(key)->is_table(); }
  // Makes keys known before they are read, so that a misspelt key is reported before a missing one.
  void allow(std::initializer_list<const char*> keys) { known_.insert_range(keys); }
  std::vector<std::string> keys() const;
  Section table(std::string_view key);
  std::vector<Section> tables(std::string_view key);

  // Refuses the first key that nothing has asked for, with a suggestion.
  void refuse_unknown_keys() const;
  void refuse_both(std::string_view first, std::string_view second);
  // Throws InputError with the key's file and line.
  [[noreturn]] void fail(std::string_view key, std::string_view problem) const;

 private:
  template <typename Value>
  void read_exact(std::string_view key, Value& value, std::string_view expected);
  void check_range(std::string_view key, double value, Range range) const;
  // That of the file in which the key stands.
  std::filesystem::path folder_of(std::string_view key) const;
  std::string full_name(std::string_view key) const;

  toml::table* table_;
  std::string name_;
  const std::filesystem::path* file_;
  std::set<std::string, std::less<>> known_;
};

}  // namespace tarjuma
