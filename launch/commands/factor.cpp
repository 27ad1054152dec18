#include <spdlog/spdlog.h>

#include "datasets/factors/factored_text.h"
#include "datasets/factors/treebank.h"
#include "launch/commands/commands.h"
#include "launch/filter.h"
#include "support/record.h"

namespace tarjuma {

ExitCode train_tagger_command(const TaggerOptions& options) {
  const TagCounts counts = TagCounts::of_treebank(options.input);
  counts.write(options.tagger);
  spdlog::info("wrote {}: {} tags, {} different words", options.tagger.string(), counts.tags.size(),
               counts.words.size());
  return kDone;
}

ExitCode evaluate_tagger_command(const TaggerOptions& options) {
  struct Share {
    double right = 0;
    double words = 0;

    double percent() const { return 100 * right / words; }
  };
  const Tagger tagger(TagCounts::read(options.tagger));
  Share all;
  Share known;
  Share unknown;
  read_treebank(options.input, [&](const TaggedSentence& sentence) {
    const std::vector<std::string_view> tags = tagger.tag(sentence.words);
    for (size_t i = 0; i < tags.size(); ++i) {
      for (Share* share : {&all, tagger.knows(sentence.words[i]) ? &known : &unknown}) {
        share->right += tags[i] == sentence.tags[i] ? 1 : 0;
        ++share->words;
      }
    }
  });
  if (options.json) {
    fmt::print("{}\n", Json{{"accuracy", all.percent()},
                            {"known", known.percent()},
                            {"unknown", unknown.percent()}}
                           .dump());
    return kDone;
  }
  for (const auto& [name, share] :
       {std::pair{"all", all}, {"known", known}, {"unknown", unknown}}) {
    if (share.words > 0)
      fmt::print("{:<8}{:6.2f}% of {} words\n", name, share.percent(), share.words);
  }
  return kDone;
}

ExitCode factor_command(const TaggerOptions& options) {
  const Tagger tagger(TagCounts::read(options.tagger));
  Input input(options.input);
  answer_lines(input, size_t{1} << 16, [&](const std::vector<std::string>& lines) {
    std::string text;
    for (const std::string& line : lines)
      text.append(write_factored(analyse_english(line, tagger))).push_back('\n');
    return text;
  });
  return kDone;
}

}  // namespace tarjuma
