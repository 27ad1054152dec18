#include "datasets/vocabulary/normalisation.h"

#include <sentencepiece_trainer.h>
#include <unicode/caniter.h>
#include <unicode/uchar.h>
#include <unicode/uniset.h>

#include <map>
#include <vector>

#include "datasets/text/unicode.h"
#include "support/error.h"
#include "support/files.h"

namespace tarjuma {
namespace {

using Rules = std::map<std::string, std::string>;

std::vector<UChar32> code_points(const char16_t* pattern) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::UnicodeSet set(icu::UnicodeString(pattern), status);
  if (U_FAILURE(status) != 0) throw Error("cannot load Unicode data: {}", u_errorName(status));
  std::vector<UChar32> members;
  for (int32_t range = 0; range < set.getRangeCount(); ++range) {
    for (UChar32 c = set.getRangeStart(range); c <= set.getRangeEnd(range); ++c) {
      members.push_back(c);
    }
  }
  return members;
}

// Maps every other spelling of `text` to its NFC form.
void add_spellings(const icu::UnicodeString& text, Rules& rules) {
  UErrorCode status = U_ZERO_ERROR;
  icu::CanonicalIterator spellings(text, status);
  for (auto spelling = spellings.next(); spelling.isBogus() == 0; spelling = spellings.next()) {
    std::string from;
    spelling.toUTF8String(from);
    if (std::string to = to_nfc(from); to != from) rules[from] = std::move(to);
  }
}

// SentencePiece rewrites by longest match, so the table lists each composition, and each order of
// a script's marks two at a time. No rule matches inside text that is NFC already.
Rules make_rules() {
  Rules rules;
  const std::vector<UChar32> composites = code_points(u"[:NFD_QC=No:]");
  const std::vector<UChar32> marks = code_points(u"[:^ccc=0:]");
  for (const UChar32 composite : composites) add_spellings(icu::UnicodeString(composite), rules);
  for (const auto& firsts : {composites, marks}) {
    for (const UChar32 first : firsts) {
      const UBlockCode block = ublock_getCode(first);
      for (const UChar32 mark : marks) {
        const bool is_near = mark / 0x100 == first / 0x100;
        if (is_near && ublock_getCode(mark) == block) {
          add_spellings(icu::UnicodeString(first).append(mark), rules);
        }
      }
    }
  }
  for (const UChar32 space : code_points(u"[[:White_Space:]-[\\u0020]]")) {
    rules[to_utf8(static_cast<char32_t>(space))] = " ";
  }
  rules[to_utf8(U'\uFEFF')] = "";
  return rules;
}

std::string hexadecimal(std::string_view text) {
  std::string digits;
  for (size_t offset = 0; offset < text.size();) {
    if (offset > 0) digits += ' ';
    digits += fmt::format("{:X}", static_cast<uint32_t>(next_code_point(text, offset)));
  }
  return digits;
}

void check(const sentencepiece::util::Status& status) {
  if (!status.ok()) throw Error("cannot build the normalisation rules: {}", status.ToString());
}

std::string compile_rules() {
  std::string table;
  for (const auto& [from, to] : make_rules()) {
    table += fmt::format("{}\t{}\n", hexadecimal(from), hexadecimal(to));
  }
  const ScratchFolder scratch;
  write_file(scratch.path() / "rules.tsv", table);

  sentencepiece::SetMinLogLevel(2);
  sentencepiece::SentencePieceNormalizer normaliser;
  check(normaliser.LoadFromRuleTSV((scratch.path() / "rules.tsv").string()));
  // The path is cleared, so that equal text gives an equal file.
  for (const auto& [field, value] : Rules{{"normalization_rule_tsv", ""},
                                          {"name", "nfc_and_white_space"},
                                          {"add_dummy_prefix", "true"},
                                          {"remove_extra_whitespaces", "true"},
                                          {"escape_whitespaces", "true"}}) {
    check(sentencepiece::SentencePieceTrainer::SetProtoField(field, value,
                                                             normaliser.mutable_normalizer_spec()));
  }
  return normaliser.serialized_model_proto();
}

}  // namespace

const std::string& normalisation_model() {
  static const std::string model = compile_rules();
  return model;
}

std::string normalise(std::string_view text) {
  static const auto normaliser = [] {
    auto loaded = std::make_unique<sentencepiece::SentencePieceNormalizer>();
    check(loaded->LoadFromSerializedProto(normalisation_model()));
    return loaded;
  }();
  return normaliser->Normalize(text);
}

}  // namespace tarjuma
