#include "launch/init/corpora.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "datasets/tables/table.h"
#include "datasets/text/languages.h"
#include "datasets/text/unicode.h"
#include "launch/recipe/names.h"
#include "support/error.h"
#include "support/files.h"

namespace tarjuma {
namespace {

using Words = std::vector<std::string>;

// The languages in a file's name, in order: news.hi, hi.txt, train_hi.txt, Hindi.txt or hi-mr.tsv.
Words languages_in_name(const fs::path& path) {
  const std::string name = plain_name(path);
  const auto is_gap = [](char32_t c) { return c == '.' || c == '-' || c == '_' || c == ' '; };
  Words found;
  for (const std::string_view word : split_at_blanks(name, is_gap)) {
    const std::string code = language_named(word);
    if (!code.empty()) found.push_back(word.size() <= 3 ? to_lower(word) : code);
  }
  return found;
}

// Any short extension will do, since many languages have no code that we could know.
std::string language_of_file(const fs::path& path) {
  fs::path name = plain_name(path);
  if (name.extension() == ".txt") name = name.stem();
  std::string extension = name.has_extension() ? name.extension().string().substr(1) : "";
  const size_t letters = std::min(extension.find_first_of("-_"), extension.size());
  if ((letters == 2 || letters == 3) && is_plain_name(extension) && std::isalpha(extension[0]) != 0)
    return extension;
  const Words found = languages_in_name(path);
  return found.empty() ? "" : found.back();
}

CorpusOptions in_order(Words languages, AlignedFiles files, Words columns = {}) {
  for (fs::path& file : files) file = fs::absolute(file).lexically_normal();
  if (languages.size() == 2 && languages[0] == languages[1]) {
    throw InputError("{}: both sides seem to be in {}. Name their languages with --languages",
                     files[1].string(), languages[0]);
  }
  for (const std::string& language : languages) {
    if (!is_plain_name(language))
      throw InputError("\"{}\" is not a language code, such as hi", language);
  }
  if (languages[0] > languages.back()) {
    std::ranges::reverse(languages);
    std::ranges::reverse(files);
    std::ranges::reverse(columns);
  }
  return {.languages = languages, .parts = {files}, .columns = columns};
}

CorpusOptions identify_pair(const InitOptions& options, const AlignedFiles& files) {
  Words languages{language_of_file(files[0]), language_of_file(files[1])};
  const bool has_names = std::ranges::is_permutation(languages, options.languages);
  if (!options.languages.empty() && !has_names) languages = options.languages;
  for (size_t side = 0; side < 2; ++side) {
    if (!languages[side].empty()) continue;
    throw InputError(
        "{}: its name shows no language, as train.hi would. Add --languages, as in --languages hi "
        "mr",
        files[side].string());
  }
  return in_order(languages, files);
}

// The labels that are languages, or else all that there are, or else the numbers of the columns.
Words candidate_columns(const fs::path& path) {
  Record first;
  if (!TableReader::open(path)->next(first)) throw InputError("{}: has no rows", path.string());
  Words labels = labels_of(first);
  for (size_t number = labels.size(); number < first.size(); ++number)
    labels.push_back(std::to_string(number + 1));
  // "id" is Indonesian too, but far more often a row's number.
  if (labels.size() > 2)
    std::erase_if(labels, [](const std::string& label) { return to_lower(label) == "id"; });
  Words languages = labels;
  std::erase_if(languages,
                [](const std::string& label) { return language_of_label(label).empty(); });
  return languages.size() >= 2 ? languages : labels;
}

CorpusOptions identify_table(const InitOptions& options, const fs::path& path) {
  Words columns = options.columns.empty() ? candidate_columns(path) : options.columns;
  Words languages = options.languages;
  if (languages.empty() && !options.from.empty()) languages = {options.from, options.to};
  const auto is_labelled = [](const std::string& column) {
    return !language_of_label(column).empty();
  };
  if (options.columns.empty() && !languages.empty() && std::ranges::all_of(columns, is_labelled)) {
    return in_order(languages, {path, path}, languages);
  }
  if (columns.size() != 2) {
    throw InputError("{}: has the columns {:.300}. Choose two with --columns", path.string(),
                     fmt::to_string(fmt::join(columns, " | ")));
  }
  if (options.languages.empty() && std::ranges::all_of(columns, is_labelled)) {
    languages = {language_of_label(columns[0]), language_of_label(columns[1])};
  } else if (const Words named = languages_in_name(path);
             options.languages.empty() && named.size() >= 2) {
    languages = {named.end() - 2, named.end()};
  }
  if (languages.empty()) {
    throw InputError(
        "{}: neither its name nor a header shows its languages. Add --languages, as in --languages "
        "hi mr",
        path.string());
  }
  return in_order(languages, {path, path}, columns);
}

void add_parallel(const InitOptions& options, Role role, std::span<const fs::path> files,
                  std::vector<CorpusOptions>& corpora) {
  while (!files.empty()) {
    open_file(files[0]);
    const bool is_alone =
        is_table(files[0]) || (files.size() == 1 && plain_name(files[0]).extension() == ".txt");
    if (!is_alone && files.size() == 1) {
      throw InputError(
          "{}: has no partner. --{} takes a text file for each of two languages, or one .tsv, "
          ".csv, .jsonl or .tmx file",
          files[0].string(), name_of(role));
    }
    corpora.push_back(is_alone ? identify_table(options, files[0])
                               : identify_pair(options, {files[0], files[1]}));
    corpora.back().role = role;
    files = files.subspan(is_alone ? 1 : 2);
  }
}

CorpusOptions identify_mono(const std::string& argument) {
  const size_t equals = argument.find('=');
  if (equals != std::string::npos && !fs::exists(argument))
    return in_order({argument.substr(0, equals)}, {argument.substr(equals + 1)});
  const std::string language = language_of_file(argument);
  if (language.empty())
    throw InputError("{0}: its name shows no language. Put one before it, as in --mono hi={0}",
                     argument);
  return in_order({language}, {argument});
}

// A test set's name stands beside its scores, so it is that of its file if it can be.
void name_test_sets(std::vector<CorpusOptions>& corpora) {
  std::set<std::string> taken;
  for (CorpusOptions& corpus : corpora) {
    const std::string stem = plain_name(corpus.parts[0][0]).stem();
    if (corpus.role == Role::test && is_plain_name(stem) && taken.insert(stem).second)
      corpus.name = stem;
  }
}

}  // namespace

std::vector<CorpusOptions> identify_corpora(const InitOptions& options) {
  std::vector<CorpusOptions> corpora;
  add_parallel(options, Role::train, options.train, corpora);
  std::set<std::string> languages;
  for (const CorpusOptions& corpus : corpora) languages.insert_range(corpus.languages);
  for (const std::string& argument : options.mono) corpora.push_back(identify_mono(argument));
  add_parallel(options, Role::valid, options.valid, corpora);
  add_parallel(options, Role::test, options.test, corpora);
  const auto check = [&](const std::string& language, const std::string& where) {
    if (language.empty() || languages.contains(language)) return;
    throw InputError("{}: {} is not a language of the training pairs, which are in {}", where,
                     language, fmt::join(languages, ", "));
  };
  for (const CorpusOptions& corpus : corpora) {
    for (size_t side = 0; side < corpus.languages.size(); ++side)
      check(corpus.languages[side], corpus.parts[0][side]);
  }
  check(options.from, "--from");
  check(options.to, "--to");
  name_test_sets(corpora);
  return corpora;
}

}  // namespace tarjuma
