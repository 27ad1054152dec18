#include "launch/recipe/section.h"

#include <fmt/ranges.h>
#include <glob.h>

#include <algorithm>
#include <memory>
#include <numeric>

#include "support/error.h"
#include "support/files.h"
#include "support/progress.h"

namespace tarjuma {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t changed = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({changed, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

bool is_file(const toml::source_region& source) {
  return source.path && !source.path->starts_with("--set ");
}

// In byte order, whatever the locale. The recipe's own folder is no part of the pattern.
std::vector<fs::path> expand(const fs::path& folder, const std::string& pattern) {
  if (fs::exists(folder / pattern)) return {folder / pattern};
  std::string escaped;
  for (const char c : folder.string()) {
    if (std::string_view("*?[\\").contains(c)) escaped += '\\';
    escaped += c;
  }
  glob_t matches{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> release(&matches, globfree);
  glob((fs::path(escaped) / pattern).c_str(), GLOB_NOSORT, nullptr, &matches);
  std::vector<fs::path> paths(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

Section::Section(toml::table& table, std::string name, const fs::path& file)
    : table_(&table), name_(std::move(name)), file_(&file) {}

bool Section::has(std::string_view key) {
  known_.emplace(key);
  return table_->contains(key);
}

template <typename Value>
void Section::read_exact(std::string_view key, Value& value, std::string_view expected) {
  if (!has(key)) table_->insert(key, value);
  const std::optional<Value> given = (*table_)[key].template value_exact<Value>();
  if (!given) fail(key, fmt::format("must be {}", expected));
  value = *given;
}

void Section::read(std::string_view key, int64_t& value, Range range) {
  read_exact(key, value, "a whole number");
  check_range(key, static_cast<double>(value), range);
}

void Section::read(std::string_view key, double& value, Range range) {
  if (const auto* whole = table_->get_as<int64_t>(key)) {
    known_.emplace(key);
    value = static_cast<double>(whole->get());
  } else {
    read_exact(key, value, "a number");
  }
  check_range(key, value, range);
}

void Section::read(std::string_view key, bool& value) { read_exact(key, value, "true or false"); }

void Section::read(std::string_view key, std::string& value) {
  read_exact(key, value, "a string, in quotes");
}

void Section::read(std::string_view key, std::vector<std::string>& values) {
  if (!has(key)) table_->insert(key, toml::array());
  const auto add = [&](const toml::node& node) {
    if (!node.is_string()) fail(key, "must be a string or a list of strings");
    values.push_back(node.as_string()->get());
  };
  if (const toml::array* list = table_->get_as<toml::array>(key)) {
    for (const toml::node& item : *list) add(item);
  } else {
    add(*table_->get(key));
  }
}

void Section::read_name(std::string_view key, std::string& value) {
  read(key, value);
  if (!is_plain_name(value)) fail(key, "must be 1 to 64 ASCII letters, digits, '-' or '_'");
}

std::string Section::read_name_or_number(std::string_view key) {
  if (table_->get_as<int64_t>(key) != nullptr) {
    int64_t number = 0;
    read(key, number, kPositive);
    return std::to_string(number);
  }
  std::string name;
  read_exact(key, name, "a name in quotes, or a number");
  return name;
}

double Section::read_seconds(std::string_view key, std::string text) {
  constexpr std::string_view kExpected = R"(a duration such as "90s", "30m" or "1h30m")";
  read_exact(key, text, kExpected);
  const double seconds = parse_duration(text);
  if (seconds < 0) fail(key, fmt::format("must be {}", kExpected));
  check_range(key, seconds, kPositive);
  return seconds;
}

std::map<std::string, double> Section::read_weights(std::string_view key) {
  std::map<std::string, double> weights;
  if (has_table(key)) {
    Section inner = table(key);
    for (const std::string& name : inner.keys()) inner.read(name, weights[name], kPositive);
  } else {
    std::vector<std::string> names;
    read(key, names);
    for (const std::string& name : names) weights[name] += 1;
  }
  return weights;
}

std::map<int64_t, double> Section::read_knots(std::string_view key) {
  std::map<int64_t, double> knots;
  const toml::array* list = table_->get_as<toml::array>(key);
  if (list == nullptr || list->empty()) {
    read(key, knots[0], kPositive);
    return knots;
  }
  for (const toml::node& item : *list) {
    const toml::node_view knot(item);
    const int64_t step = knot[0].value_or(int64_t{-1});
    const double value = knot[1].value_or(-1.0);
    if (step < 0 || knot[2] || (!knots.empty() && step <= knots.rbegin()->first)) {
      fail(key,
           "must be a number, or rising steps with their weights, as in [[0, 1], [5000, 0.1]]");
    }
    check_range(key, knots[step] = value, kNotNegative);
  }
  return knots;
}

fs::path Section::read_path(std::string_view key, std::string text) {
  read(key, text);
  fs::path path = folder_of(key) / text;
  if (!fs::exists(path)) fail(key, fmt::format("names {}, which does not exist", path.string()));
  table_->insert_or_assign(key, path.string());
  return path;
}

std::vector<fs::path> Section::read_files(std::string_view key) {
  const fs::path folder = folder_of(key);
  std::vector<std::string> patterns;
  read(key, patterns);
  if (patterns.empty()) fail(key, "must name a file");
  std::vector<fs::path> files;
  toml::array resolved;
  for (const std::string& pattern : patterns) {
    const std::vector<fs::path> matches = expand(folder, pattern);
    if (matches.empty())
      fail(key, fmt::format("names {}, and there is no such file", (folder / pattern).string()));
    for (const fs::path& match : matches) resolved.push_back(files.emplace_back(match).string());
  }
  table_->insert_or_assign(key, std::move(resolved));
  return files;
}

size_t Section::choose(std::string_view key, std::string_view name,
                       std::span<const std::string_view> names) const {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    fail(key, fmt::format("cannot be \"{}\". The choices are: {}", name, fmt::join(names, ", ")));
  }
  return found - names.begin();
}

std::vector<std::string> Section::keys() const {
  std::vector<std::string> all;
  for (const auto& [key, node] : *table_) all.emplace_back(key.str());
  return all;
}

Section Section::table(std::string_view key) {
  if (!has(key)) table_->insert(key, toml::table());
  auto* inner = table_->get_as<toml::table>(key);
  if (inner == nullptr) fail(key, "must be a table");
  return {*inner, full_name(key), *file_};
}

std::vector<Section> Section::tables(std::string_view key) {
  std::vector<Section> sections;
  if (!has(key)) return sections;
  if (!table_->get(key)->is_array_of_tables())
    fail(key, fmt::format("must be written [[{}]]", key));
  for (toml::node& item : *table_->get_as<toml::array>(key)) {
    toml::table& inner = *item.as_table();
    const std::string label = inner["name"].value_or(std::to_string(sections.size() + 1));
    sections.emplace_back(inner, fmt::format("{}.{}", full_name(key), label), *file_);
  }
  return sections;
}

void Section::refuse_unknown_keys() const {
  for (const std::string& key : keys()) {
    if (known_.contains(key)) continue;
    const auto distance = [&](const std::string& known) { return edit_distance(key, known); };
    const std::string nearest = std::ranges::min(known_, {}, distance);
    fail(key,
         distance(nearest) <= std::max<size_t>(2, key.size() / 3)
             ? fmt::format("is an unknown key. Did you mean {}?", nearest)
             : fmt::format("is an unknown key. The keys here are: {}", fmt::join(known_, ", ")));
  }
}

void Section::refuse_both(std::string_view first, std::string_view second) {
  const bool has_first = has(first);
  if (has(second) && has_first)
    fail(second, fmt::format("replaces {}. Give only one of them", first));
}

void Section::check_range(std::string_view key, double value, Range range) const {
  const bool is_above = range.excludes_least ? value > range.least : value >= range.least;
  const bool is_below = range.excludes_most ? value < range.most : value <= range.most;
  if (is_above && is_below) return;
  const std::string bound =
      is_above ? fmt::format("{} {}", range.excludes_most ? "below" : "at most", range.most)
               : fmt::format("{} {}", range.excludes_least ? "above" : "at least", range.least);
  fail(key, fmt::format("is {}, and must be {}", value, bound));
}

fs::path Section::folder_of(std::string_view key) const {
  const toml::node* node = table_->get(key);
  return fs::absolute(node != nullptr && is_file(node->source()) ? fs::path(*node->source().path)
                                                                 : *file_)
      .parent_path();
}

std::string Section::full_name(std::string_view key) const {
  return name_.empty() ? std::string(key) : fmt::format("{}.{}", name_, key);
}

void Section::fail(std::string_view key, std::string_view problem) const {
  const toml::node* node = table_->get(key);
  const toml::source_region& source =
      node != nullptr && node->source().path ? node->source() : table_->source();
  std::string place = source.path ? *source.path : file_->string();
  if (is_file(source)) place += fmt::format(":{}", source.begin.line);
  throw InputError("{}: {} {}", place, full_name(key), problem);
}

}  // namespace tarjuma
