#include "datasets/factors/factoring.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "datasets/factors/english_words.h"
#include "datasets/factors/factored_text.h"
#include "support/checksum.h"
#include "support/files.h"
#include "support/record.h"

namespace tarjuma {
namespace {

constexpr RecordFormat kFactorsFormat{"tarjuma factors", 1};

std::string text_of(std::span<const FactoredWord> words) {
  std::string text;
  for (const FactoredWord& word : words)
    text.append(word.follows_space && !text.empty() ? " " : "").append(word.text);
  return text;
}

// For each piece of some words with no space between them, the word in which it starts.
std::vector<size_t> owners_of(std::span<const Token> pieces, std::span<const FactoredWord> words,
                              const Vocabulary& vocabulary) {
  std::vector<size_t> owners;
  size_t word = 0;
  size_t offset = 0;  // In that word.
  for (const Token piece : pieces) {
    while (word + 1 < words.size() && offset >= words[word].text.size())
      offset -= words[word++].text.size();
    owners.push_back(word);
    offset += vocabulary.bytes_in(piece);
  }
  return owners;
}

WordPart part_at(std::span<const size_t> owners, size_t piece) {
  const bool begins = piece == 0 || owners[piece - 1] != owners[piece];
  const bool ends = piece + 1 == owners.size() || owners[piece + 1] != owners[piece];
  if (begins) return ends ? kWholeWord : kWordBegins;
  return ends ? kWordEnds : kInsideWord;
}

}  // namespace

NLOHMANN_JSON_SERIALIZE_ENUM(FactorMethod, {{FactorMethod::none, kFactorMethodNames[0]},
                                            {FactorMethod::strings, kFactorMethodNames[1]},
                                            {FactorMethod::embeddings, kFactorMethodNames[2]}})

Factoring::Factoring(const FactorOptions& options)
    : method_(options.method), given_(options.given) {
  if (!options.model.empty()) *this = in_folder(options.model);
  if (options.treebank.empty() && options.tagger.empty()) return;
  english_ = options.english;
  set_tagger(options.treebank.empty() ? TagCounts::read(options.tagger)
                                      : TagCounts::of_treebank(options.treebank));
}

Factoring Factoring::in_folder(const fs::path& folder) {
  Factoring factoring;
  if (!fs::exists(folder / kFactorsFile)) return factoring;
  const Json record = read_record(folder / kFactorsFile, kFactorsFormat);
  record.at("method").get_to(factoring.method_);
  record.at("english").get_to(factoring.english_);
  record.at("given").get_to(factoring.given_);
  record.at("stems").get_to(factoring.ids_[0]);
  record.at("tags").get_to(factoring.ids_[1]);
  if (!factoring.english_.empty()) factoring.set_tagger(TagCounts::read(folder / kTaggerFile));
  factoring.folder_ = folder;
  return factoring;
}

std::string Factoring::hash_of(const fs::path& folder) {
  if (!fs::exists(folder / kFactorsFile)) return "";
  return file_checksum(folder / kFactorsFile) +
         (fs::exists(folder / kTaggerFile) ? file_checksum(folder / kTaggerFile) : "");
}

void Factoring::write(const fs::path& folder) const {
  if (method_ == FactorMethod::none) return;
  if (!folder_.empty()) {
    write_file(folder / kFactorsFile, read_file(folder_ / kFactorsFile));
    if (tagger_) write_file(folder / kTaggerFile, read_file(folder_ / kTaggerFile));
    return;
  }
  write_record(folder / kFactorsFile, kFactorsFormat,
               {{"method", method_},
                {"english", english_},
                {"given", given_},
                {"stems", ids_[0]},
                {"tags", ids_[1]}});
  if (tagger_) tag_counts_->write(folder / kTaggerFile);
}

void Factoring::set_tagger(TagCounts counts) {
  tag_counts_ = std::make_shared<TagCounts>(std::move(counts));
  tagger_ = std::make_shared<Tagger>(*tag_counts_);
}

FactorMethod Factoring::method_for(const std::string& language) const {
  return language == english_ || is_given(language) ? method_ : FactorMethod::none;
}

bool Factoring::is_given(const std::string& language) const {
  return std::ranges::contains(given_, language);
}

int32_t Factoring::size_of(Factor factor) const {
  if (factor == Factor::part) return kWordParts;
  return kFirstListedFactor + static_cast<int32_t>(ids_.at(std::to_underlying(factor)).size());
}

std::vector<FactoredWord> Factoring::analyse(std::string_view line,
                                             const std::string& language) const {
  return is_given(language) ? read_factored(line) : analyse_english(line, *tagger_);
}

std::string Factoring::spell(std::string_view line, const std::string& language,
                             FactorCounts* counts) const {
  const FactorMethod method = method_for(language);
  if (method == FactorMethod::none || (method == FactorMethod::strings && is_given(language)))
    return std::string(line);
  const std::vector<FactoredWord> words = analyse(line, language);
  if (method == FactorMethod::strings) return write_factored(words);
  for (size_t i = 0; counts != nullptr && i < words.size(); ++i) {
    ++(*counts)[0][words[i].stem];
    ++(*counts)[1][words[i].tag];
  }
  return text_of(words);
}

// What was seen once is left out, so that the id for the unlisted is learnt too.
void Factoring::list_factors(const FactorCounts& counts, int64_t most_stems) {
  if (!folder_.empty()) return;
  for (const Factor factor : {Factor::stem, Factor::tag}) {
    const auto index = std::to_underlying(factor);
    std::vector<std::pair<int64_t, std::string>> ranked;
    for (const auto& [name, count] : counts.at(index)) {
      if (count > 1) ranked.emplace_back(-count, name);
    }
    std::ranges::sort(ranked);
    const int64_t most =
        factor == Factor::stem ? most_stems : field_of(factor).mask + 1 - kFirstListedFactor;
    ranked.resize(std::min(std::ssize(ranked), most));
    for (const auto& [count, name] : ranked) ids_.at(index).emplace(name, size_of(factor));
  }
}

int32_t Factoring::packed_id(Factor factor, const std::string& name) const {
  const auto& ids = ids_.at(std::to_underlying(factor));
  const auto found = ids.find(name);
  return pack_factor(factor, found == ids.end() ? kUnlistedFactor : found->second);
}

void Factoring::encode(std::string_view line, const std::string& language, Encoder& encoder,
                       Pieces& pieces) const {
  const FactorMethod method = method_for(language);
  if (method != FactorMethod::embeddings) {
    encoder.append(method == FactorMethod::none ? line : spell(line, language), pieces.tokens);
    return;
  }
  // The pieces are those of the plain text, so "dog," may be cut anywhere.
  const std::vector<FactoredWord> words = analyse(line, language);
  for (auto first = words.begin(); first != words.end();) {
    const std::span joined(
        first, std::ranges::find(first + 1, words.end(), true, &FactoredWord::follows_space));
    encoder.append(text_of(joined), pieces.tokens);
    const std::vector owners = owners_of(std::span(pieces.tokens).subspan(pieces.factors.size()),
                                         joined, encoder.vocabulary());
    for (size_t piece = 0; piece < owners.size(); ++piece) {
      const FactoredWord& word = joined[owners[piece]];
      pieces.factors.push_back(packed_id(Factor::stem, word.stem) |
                               packed_id(Factor::tag, word.tag) |
                               pack_factor(Factor::part, part_at(owners, piece)));
    }
    first += std::ssize(joined);
  }
}

std::string Factoring::plain(const std::string& line, const std::string& language) const {
  return is_given(language) ? text_of(read_factored(line)) : line;
}

std::string Factoring::restore(std::string text, const std::string& language,
                               Spacing spacing) const {
  static const RE2 english_marks(R"( +([.,:!'’]))");
  static const RE2 other_marks(R"( +([!।]))");
  if (method_for(language) == FactorMethod::strings) {
    text = text_of(read_factored(text));
    if (spacing == Spacing::natural && language == english_) return join_english(text);
  }
  if (spacing == Spacing::method2)
    RE2::GlobalReplace(&text, language == english_ ? english_marks : other_marks, R"(\1)");
  return text;
}

}  // namespace tarjuma
