#include "datasets/factors/tag_counts.h"

#include <unicode/uchar.h>

#include <algorithm>

#include "datasets/factors/treebank.h"
#include "datasets/text/unicode.h"
#include "support/files.h"
#include "support/record.h"

namespace tarjuma {
namespace {

constexpr RecordFormat kTaggerFormat{"tarjuma tagger", 1};

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TagCounts, tags, words, trigrams)

TagState state_of(int32_t tag, std::string_view word) {
  size_t offset = 0;
  return 2 * tag + (u_isupper(static_cast<UChar32>(next_code_point(word, offset))) != 0 ? 2 : 1);
}

TagCounts TagCounts::of_treebank(const fs::path& path) {
  TagCounts counts;
  read_treebank(path, [&](const TaggedSentence& sentence) {
    std::array<TagState, 3> recent{};
    const auto add = [&](TagState next) {
      recent = {recent[1], recent[2], next};
      ++counts.trigrams[recent];
    };
    for (size_t i = 0; i < sentence.words.size(); ++i) {
      const auto tag = static_cast<int32_t>(std::ranges::find(counts.tags, sentence.tags[i]) -
                                            counts.tags.begin());
      if (tag == std::ssize(counts.tags)) counts.tags.push_back(sentence.tags[i]);
      if (counts.tags.size() > kMostTags) {
        throw InputError("{}: has over {} different tags. Are word and tag the wrong way round?",
                         path.string(), kMostTags);
      }
      ++counts.words[sentence.words[i]][tag];
      add(state_of(tag, sentence.words[i]));
    }
    add(kBoundary);
  });
  return counts;
}

TagCounts TagCounts::read(const fs::path& path) {
  return read_record(path, kTaggerFormat).get<TagCounts>();
}

void TagCounts::write(const fs::path& path) const {
  if (fs::exists(path)) read_record(path, kTaggerFormat);  // Only a tagger may be replaced.
  write_record(path, kTaggerFormat, *this);
}

}  // namespace tarjuma
