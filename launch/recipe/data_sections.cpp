#include <fmt/ranges.h>

#include <algorithm>

#include "datasets/factors/factoring.h"
#include "datasets/prepare/corpus_reader.h"
#include "datasets/vocabulary/learning.h"
#include "datasets/vocabulary/vocabulary.h"
#include "launch/recipe/sections.h"

namespace tarjuma {
namespace {

void read_corpus_files(Section& section, CorpusOptions& corpus) {
  Section files = section.table("files");
  corpus.languages = files.keys();
  if (corpus.languages.empty() || corpus.languages.size() > 2) {
    section.fail("files", R"(must name one language or two, as in { hi = "a.hi", mr = "a.mr" })");
  }
  for (const std::string& language : corpus.languages) {
    if (!is_plain_name(language)) files.fail(language, "must be a language code, such as hi");
    const std::vector<std::filesystem::path> paths = files.read_files(language);
    if (corpus.parts.empty()) corpus.parts.resize(paths.size());
    if (paths.size() != corpus.parts.size()) {
      section.fail("files",
                   fmt::format("has {} files for {} and {} for {}. They are paired in order",
                               corpus.parts.size(), corpus.languages[0], paths.size(), language));
    }
    for (size_t part = 0; part < paths.size(); ++part) corpus.parts[part].push_back(paths[part]);
  }
}

void read_corpus_table(Section& section, CorpusOptions& corpus) {
  Section columns = section.table("columns");
  corpus.languages = columns.keys();
  if (corpus.languages.empty() || corpus.languages.size() > 2) {
    section.fail("columns", R"(must name one language or two, as in { hi = "Hindi", mr = 3 })");
  }
  for (const std::string& language : corpus.languages) {
    if (!is_plain_name(language)) columns.fail(language, "must be a language code, such as hi");
    corpus.columns.push_back(columns.read_name_or_number(language));
  }
  if (corpus.columns.size() == 2 && corpus.columns[0] == corpus.columns[1])
    section.fail("columns", "names the same one twice");
  for (const std::filesystem::path& path : section.read_files("table"))
    corpus.parts.emplace_back(corpus.languages.size(), path);
}

bool is_name_taken(const CorpusOptions& corpus, const std::vector<CorpusOptions>& earlier) {
  return std::ranges::any_of(earlier, [&](const CorpusOptions& other) {
    return other.name == corpus.name && other.role == corpus.role;
  });
}

// The valid and test sets that are taken from a training corpus.
void add_hold_outs(Section& section, const CorpusOptions& from,
                   std::vector<CorpusOptions>& corpora) {
  if (from.role != Role::train) section.fail("hold_out", "needs a training corpus");
  Section counts = section.table("hold_out");
  int64_t first = 0;
  for (const Role role : {Role::valid, Role::test}) {
    int64_t count = 0;
    counts.read(name_of(role), count, {0, 100'000});
    if (count == 0) continue;
    CorpusOptions taken{.name = from.name + "-held-out",
                        .role = role,
                        .languages = from.languages,
                        .parts = {from.parts[0]},
                        .hold_out = std::make_shared<HoldOut>(from, first, count)};
    if (is_name_taken(taken, corpora))
      section.fail("hold_out", "would make a second corpus named " + taken.name);
    corpora.push_back(std::move(taken));
    first += count;
  }
  counts.refuse_unknown_keys();
}

CorpusOptions read_corpus(Section& section, const std::vector<CorpusOptions>& earlier) {
  CorpusOptions corpus;
  section.read_choice("role", corpus.role, kRoleNames);
  section.read("weight", corpus.weight, kPositive);
  section.read("clean", corpus.clean);
  if (section.has("synthetic")) section.read("synthetic", corpus.synthetic);
  section.allow({"name", "files", "table", "columns", "hold_out"});
  section.refuse_unknown_keys();
  section.refuse_both("files", "table");
  section.refuse_both("files", "columns");
  if (section.has("table")) {
    read_corpus_table(section, corpus);
  } else {
    read_corpus_files(section, corpus);
  }
  const bool can_be_synthetic = corpus.role == Role::train && corpus.languages.size() == 2 &&
                                std::ranges::contains(corpus.languages, corpus.synthetic);
  if (!corpus.synthetic.empty() && !can_be_synthetic)
    section.fail("synthetic", "must name one language of a parallel training corpus");

  const std::string stem = fmt::to_string(fmt::join(corpus.languages, "-"));
  corpus.name = stem;
  for (int number = 2; is_name_taken(corpus, earlier); ++number)
    corpus.name = fmt::format("{}-{}", stem, number);
  section.read_name("name", corpus.name);
  if (is_name_taken(corpus, earlier)) section.fail("name", "is also the name of an earlier corpus");
  return corpus;
}

VocabularyOptions read_vocabulary(Section section, const std::filesystem::path& start_from) {
  VocabularyOptions vocabulary;
  section.refuse_both("size", "file");
  section.refuse_both("alpha", "file");
  for (const char* key : {"size", "alpha"}) {
    if (start_from.empty() || !section.has(key)) continue;
    section.fail(key,
                 "cannot be set, since the model that training starts from has its vocabulary");
  }
  if (section.has("file") || !start_from.empty()) {
    vocabulary.file = section.read_path("file", start_from / kVocabularyFile);
  } else {
    section.read("size", vocabulary.size, {kReservedPieces + 30, 1 << 20});
    section.read("alpha", vocabulary.alpha, {0, 1});
  }
  section.read("sample_bytes", vocabulary.sample_bytes, {1e4, 1e11});
  section.refuse_unknown_keys();
  return vocabulary;
}

FactorOptions read_factors(Section& recipe, const std::vector<CorpusOptions>& corpora,
                           const std::filesystem::path& start_from) {
  FactorOptions factors{.method = read_factor_method(recipe)};
  if (!start_from.empty()) {
    if (recipe.has("factors"))
      recipe.fail("factors",
                  "cannot be set, since the model that training starts from decides them");
    if (!Factoring::hash_of(start_from).empty()) factors.model = start_from;
    return factors;
  }
  if (!recipe.has("factors")) return factors;
  Section section = recipe.table("factors");
  section.allow({"method", "treebank", "tagger", "english", "given", "stems"});
  section.refuse_unknown_keys();
  if (factors.method == FactorMethod::none) return factors;
  const auto check_language = [&](std::string_view key, const std::string& language) {
    const auto has_it = [&](const CorpusOptions& corpus) {
      return std::ranges::contains(corpus.languages, language);
    };
    if (std::ranges::none_of(corpora, has_it))
      section.fail(key, fmt::format("names {}, which no corpus has", language));
  };
  section.read("stems", factors.stems, {0, 250'000});
  section.read("given", factors.given);
  for (const std::string& language : factors.given) check_language("given", language);
  section.refuse_both("treebank", "tagger");
  if (section.has("treebank")) factors.treebank = section.read_path("treebank");
  if (section.has("tagger")) factors.tagger = section.read_path("tagger");
  if (section.has("treebank") || section.has("tagger")) {
    section.read("english", factors.english);
    check_language("english", factors.english);
    if (std::ranges::contains(factors.given, factors.english)) {
      section.fail("given",
                   fmt::format("has {}, which the tagger would factor again", factors.english));
    }
  } else if (factors.given.empty()) {
    section.fail("treebank", "is needed, or a tagger, or languages whose factors are given");
  }
  return factors;
}

}  // namespace

FactorMethod read_factor_method(Section& recipe) {
  if (!recipe.has("factors")) return FactorMethod::none;
  FactorMethod method = FactorMethod::embeddings;
  recipe.table("factors").read_choice("method", method, kFactorMethodNames);
  return method;
}

PrepareOptions read_text_sections(Section& recipe, const std::filesystem::path& start_from) {
  PrepareOptions options;
  for (Section& section : recipe.tables("corpus")) {
    const CorpusOptions corpus =
        options.corpora.emplace_back(read_corpus(section, options.corpora));
    if (section.has("hold_out")) add_hold_outs(section, corpus, options.corpora);
  }
  if (!std::ranges::contains(options.corpora, Role::train, &CorpusOptions::role)) {
    recipe.fail("corpus",
                "is needed: give training text in [[corpus]], or a prepared folder in data");
  }
  options.vocabulary = read_vocabulary(recipe.table("vocabulary"), start_from);
  options.factors = read_factors(recipe, options.corpora, start_from);
  Section prepare = recipe.table("prepare");
  prepare.read("max_length", options.max_length, {1, 1 << 16});
  prepare.read("max_ratio", options.max_ratio, kNotNegative);
  if (options.max_ratio > 0 && options.max_ratio <= 1)
    prepare.fail("max_ratio", "must be above 1, or 0 for no limit");
  prepare.read("keep_duplicates", options.keeps_duplicates);
  prepare.read("shard_tokens", options.shard_tokens, {1000, 1e9});
  prepare.refuse_unknown_keys();
  return options;
}

}  // namespace tarjuma
