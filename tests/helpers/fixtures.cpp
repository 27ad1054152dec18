#include "tests/helpers/fixtures.h"

#include <archive.h>
#include <archive_entry.h>
#include <unicode/unistr.h>

#include <cmath>
#include <numeric>

#include "datasets/prepare/prepare.h"
#include "datasets/shards/shard_cache.h"
#include "datasets/text/line_reader.h"
#include "datasets/text/unicode.h"
#include "support/random.h"

namespace tarjuma::tests {
namespace {

std::string spell(int64_t number) {
  std::string word;
  do {
    word += to_utf8(static_cast<char32_t>(U'क' + number % 20));
    number /= 20;
  } while (number > 0);
  return word;
}

}  // namespace

fs::path source_path(const fs::path& relative) {
  const char* bundle = std::getenv("TARJUMA_BUNDLE");
  return (bundle != nullptr ? bundle : TARJUMA_SOURCE) / relative;
}

Lines sample_lines(const std::string& name) {
  LineReader reader(source_path("configs/sample") / name);
  Lines lines;
  for (std::string line; reader.append_line(line); line.clear()) lines.push_back(line);
  return lines;
}

Lines made_up_lines(int count, uint64_t seed, int longest) {
  Random random{Key(seed)};
  Lines lines;
  for (int i = 0; i < count; ++i) {
    std::string line = spell(static_cast<int64_t>(seed)) + " " + spell(i);
    for (int64_t words = random.below(longest); words > 0; --words) {
      line += " " + spell(static_cast<int64_t>(std::pow(2000, random.uniform())));
    }
    lines.push_back(line);
  }
  return lines;
}

std::string refusal_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

void stay_on_loopback() {
  setenv("OMPI_MCA_pml", "ob1", 1);
  setenv("OMPI_MCA_btl", "self,vader", 1);
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  setenv("NCCL_IB_DISABLE", "1", 1);
}

void compress(const fs::path& path, const std::string& text, const char* filter) {
  archive* writer = archive_write_new();
  archive_write_add_filter_by_name(writer, filter);
  archive_write_set_format_raw(writer);
  archive_write_open_filename(writer, path.c_str());
  archive_entry* entry = archive_entry_new();
  archive_entry_set_filetype(entry, AE_IFREG);
  archive_write_header(writer, entry);
  archive_write_data(writer, text.data(), text.size());
  archive_entry_free(entry);
  archive_write_free(writer);
}

std::string as_utf16(std::string_view text, bool is_big_endian) {
  std::string bytes;
  const icu::UnicodeString wide = icu::UnicodeString::fromUTF8("\uFEFF" + std::string(text));
  for (const char16_t unit : std::u16string_view(wide.getBuffer(), wide.length())) {
    for (const int shift : {0, 8})
      bytes += static_cast<char>(unit >> (is_big_endian ? 8 - shift : shift));
  }
  return bytes;
}

void flip_byte(const fs::path& path, size_t offset) {
  std::string bytes = read_file(path);
  bytes.at(offset) ^= 0x10;
  write_file(path, bytes);
}

testing::AssertionResult follows(const std::vector<double>& seen,
                                 const std::vector<double>& chances) {
  const double draws = std::accumulate(seen.begin(), seen.end(), 0.0);
  const double total = std::accumulate(chances.begin(), chances.end(), 0.0);
  double statistic = 0;
  for (size_t i = 0; i < seen.size(); ++i) {
    const double expected = draws * chances.at(i) / total;
    statistic += std::pow(seen[i] - expected, 2) / expected;
  }
  // Wilson and Hilferty: the cube root of a chi-squared variable is close to normal.
  const auto freedom = static_cast<double>(seen.size() - 1);
  const double variance = 2 / (9 * freedom);
  const double sigmas = (std::cbrt(statistic / freedom) - 1 + variance) / std::sqrt(variance);
  if (sigmas < 4.5) return testing::AssertionSuccess();
  return testing::AssertionFailure() << testing::PrintToString(seen) << " is " << sigmas
                                     << " sigmas from " << testing::PrintToString(chances);
}

fs::path FolderTest::write(const fs::path& name, std::string_view content) const {
  fs::create_directories(path(name).parent_path());
  write_file(path(name), content);
  return path(name);
}

fs::path FolderTest::write_lines(const fs::path& name, const Lines& lines) const {
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  return write(name, text);
}

CorpusOptions& FolderTest::add_corpus(const std::string& name,
                                      const std::map<std::string, Lines>& sides, Role role) {
  CorpusOptions corpus{.name = name, .role = role, .parts = {{}}};
  for (const auto& [language, lines] : sides) {
    corpus.languages.push_back(language);
    corpus.parts[0].push_back(write_lines(fmt::format("{}.{}", name, language), lines));
  }
  return options_.corpora.emplace_back(std::move(corpus));
}

PreparedData FolderTest::prepare(const std::string& folder, int threads) const {
  if (const Preparation steps{options_, path(folder)}; steps.begin(threads)) {
    for (int rank = 0; rank < threads; ++rank) steps.encode(threads, {rank, threads});
    steps.finish();
  }
  return PreparedData(path(folder));
}

Lines decode_corpus(const PreparedData& data, size_t corpus, size_t side) {
  ShardCache cache(data);
  Lines lines;
  for (const Shard& shard : data.manifest.corpora.at(corpus).shards) {
    std::vector<int32_t> offsets;
    cache.append(shard, side, Array::offsets, 0, shard.sentences + 1, offsets);
    for (size_t i = 1; i < offsets.size(); ++i) {
      std::vector<Token> tokens;
      cache.append(shard, side, Array::tokens, offsets[i - 1], offsets[i], tokens);
      lines.push_back(data.vocabulary.decode(tokens));
    }
  }
  return lines;
}

}  // namespace tarjuma::tests
