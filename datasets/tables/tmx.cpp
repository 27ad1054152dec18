#include <expat.h>

#include <deque>
#include <utility>

#include "datasets/tables/table.h"
#include "support/error.h"
#include "support/files.h"

namespace tarjuma {
namespace {

// Within a segment, these hold the original document's formatting.
bool is_native_code(std::string_view element) {
  return element == "bpt" || element == "ept" || element == "it" || element == "ph" ||
         element == "ut";
}

// A record is a <tu>, and a cell is the <seg> of one of its <tuv>. No DTD or entity is fetched.
class Tmx final : public TableReader {
 public:
  explicit Tmx(const fs::path& path)
      : stream_(path), parser_(XML_ParserCreate(nullptr), XML_ParserFree) {
    XML_SetUserData(parser_.get(), this);
    XML_SetElementHandler(
        parser_.get(),
        [](void* self, const char* name, const char** attributes) {
          static_cast<Tmx*>(self)->open_element(name, attributes);
        },
        [](void* self, const char* name) { static_cast<Tmx*>(self)->close_element(name); });
    XML_SetCharacterDataHandler(parser_.get(), [](void* self, const char* text, int length) {
      static_cast<Tmx*>(self)->add_text({text, static_cast<size_t>(length)});
    });
  }

  bool next(Record& record) override {
    while (ready_.empty() && !has_ended_) parse_block();
    if (ready_.empty()) return false;
    std::tie(line_number_, record) = std::move(ready_.front());
    ready_.pop_front();
    return true;
  }

 private:
  int64_t parser_line() const {
    return static_cast<int64_t>(XML_GetCurrentLineNumber(parser_.get()));
  }

  void parse_block() {
    constexpr size_t kLongestUnit = kLongestLine / 10;
    const std::string_view block = stream_.next_block(parser_line());
    // What is left of UTF-16 is a declaration that no longer holds.
    if (stream_.is_converted()) XML_SetEncoding(parser_.get(), "UTF-8");
    has_ended_ = block.empty();
    unit_bytes_ += block.size();
    if (XML_Parse(parser_.get(), block.data(), static_cast<int>(block.size()),
                  has_ended_ ? 1 : 0) != XML_STATUS_OK) {
      throw InputError("{}:{}: is not XML: {}", stream_.name(), parser_line(),
                       XML_ErrorString(XML_GetErrorCode(parser_.get())));
    }
    if (unit_bytes_ > kLongestUnit) {
      throw InputError("{}:{}: no <tu> ends within {} MB. Is this TMX?", stream_.name(),
                       parser_line(), kLongestUnit / 1'000'000);
    }
  }

  void open_element(std::string_view element, const char** attributes) {
    if (element == "tu") unit_ = {parser_line(), {}};
    if (element == "seg") is_in_segment_ = true;
    if (is_native_code(element)) ++code_depth_;
    if (element != "tuv") return;
    Cell& cell = unit_.second.emplace_back("no language");
    for (; *attributes != nullptr; attributes += 2) {
      const std::string_view name = attributes[0];
      if ((name == "xml:lang" || name == "lang") && *attributes[1] != 0) cell.name = attributes[1];
    }
  }

  void close_element(std::string_view element) {
    if (element == "seg") is_in_segment_ = false;
    if (is_native_code(element)) --code_depth_;
    if (element != "tu") return;
    ready_.push_back(std::exchange(unit_, {}));
    unit_bytes_ = 0;
  }

  void add_text(std::string_view text) {
    if (is_in_segment_ && code_depth_ == 0 && !unit_.second.empty())
      unit_.second.back().text += text;
  }

  TextStream stream_;
  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_;
  std::pair<int64_t, Record> unit_;  // With its line.
  std::deque<std::pair<int64_t, Record>> ready_;
  size_t unit_bytes_ = 0;
  int code_depth_ = 0;
  bool is_in_segment_ = false;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<TableReader> open_tmx(const fs::path& path) { return std::make_unique<Tmx>(path); }

}  // namespace tarjuma
