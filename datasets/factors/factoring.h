#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/factors/factor_ids.h"
#include "datasets/factors/options.h"
#include "datasets/vocabulary/vocabulary.h"

namespace tarjuma {

struct FactoredWord;
struct TagCounts;
class Tagger;

// Data and model folders hold these, if they have factors, and a tagger.
constexpr std::string_view kFactorsFile = "factors.json";
constexpr std::string_view kTaggerFile = "tagger.json";

// How often each stem, and each tag, has been seen.
using FactorCounts = std::array<std::map<std::string, int64_t>, 2>;

// What lies between users' lines and a model's pieces. By default, nothing.
class Factoring {
 public:
  Factoring() = default;
  // Trains or reads the tagger. No stems or tags are listed yet.
  explicit Factoring(const FactorOptions& options);
  // The default, if the folder has no factors.
  static Factoring in_folder(const std::filesystem::path& folder);
  // Of the folder's files, or empty.
  static std::string hash_of(const std::filesystem::path& folder);
  void write(const std::filesystem::path& folder) const;

  FactorMethod method_for(const std::string& language) const;
  bool is_given(const std::string& language) const;
  // How many ids there are.
  int32_t size_of(Factor factor) const;

  // The text that the vocabulary cuts into pieces. Adds the line's true factors to `counts`.
  std::string spell(std::string_view line, const std::string& language,
                    FactorCounts* counts = nullptr) const;
  // Lists the commonest, unless there are lists already.
  void list_factors(const FactorCounts& counts, int64_t most_stems);
  // Appends the line's pieces, and their true factors if the language has them.
  void encode(std::string_view line, const std::string& language, Encoder& encoder,
              Pieces& pieces) const;

  // A line of users' text, less any factors that it was given with.
  std::string plain(const std::string& line, const std::string& language) const;
  // From a model's decoded pieces to users' text.
  std::string restore(std::string text, const std::string& language, Spacing spacing) const;

 private:
  std::vector<FactoredWord> analyse(std::string_view line, const std::string& language) const;
  int32_t packed_id(Factor factor, const std::string& name) const;
  void set_tagger(TagCounts counts);

  FactorMethod method_ = FactorMethod::none;
  std::string english_;  // Empty if there is no tagger.
  std::vector<std::string> given_;
  std::array<std::map<std::string, int32_t>, 2> ids_;  // Of stems, and of tags.
  std::shared_ptr<const TagCounts> tag_counts_;
  std::shared_ptr<const Tagger> tagger_;
  std::filesystem::path folder_;  // If it was read from one.
};

}  // namespace tarjuma
