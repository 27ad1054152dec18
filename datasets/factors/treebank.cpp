#include "datasets/factors/treebank.h"

#include <ranges>

#include "datasets/text/text_lines.h"
#include "datasets/text/unicode.h"
#include "support/error.h"

namespace tarjuma {
namespace {

constexpr size_t kConlluFields = 10;

void add_line(const std::string& line, const LineReader& reader, TaggedSentence& sentence) {
  std::vector<std::string> fields;
  for (const auto field : std::views::split(line, '\t'))
    fields.emplace_back(field.begin(), field.end());
  if (line.starts_with("# ") || (line.starts_with('#') && fields.size() == 1)) return;
  if (fields.size() == kConlluFields) {
    // "3-4" spans words, and "3.1" is not in the text.
    if (fields[0].find_first_of("-.") != std::string::npos) return;
    if (fields[4] == "_")
      throw InputError("{}:{}: has no tag in its fifth column, XPOS", reader.name(),
                       reader.line_number());
    fields = {fields[1], fields[4]};
  }
  if (fields.size() != 2 || fields[0].empty() || fields[1].empty() || fields[1].contains(' ')) {
    throw InputError("{}:{}: is neither CoNLL-U nor a word, a tab and a tag without spaces",
                     reader.name(), reader.line_number());
  }
  sentence.words.push_back(std::move(fields[0]));
  sentence.tags.push_back(std::move(fields[1]));
}

}  // namespace

void read_treebank(const std::filesystem::path& path,
                   const std::function<void(const TaggedSentence&)>& visit) {
  LineReader reader(path);
  TaggedSentence sentence;
  bool has_any = false;
  for (bool has_more = true; has_more;) {
    std::string line;
    has_more = read_line(reader, line);
    if (!is_blank(line)) {
      add_line(line, reader, sentence);
    } else if (!sentence.words.empty()) {
      visit(sentence);
      sentence = {};
      has_any = true;
    }
  }
  if (!has_any) throw InputError("{}: has no tagged words", path.string());
}

}  // namespace tarjuma
