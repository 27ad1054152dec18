#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <string>
#include <vector>

#include "datasets/prepare/options.h"
#include "datasets/shards/prepared_data.h"
#include "support/error.h"
#include "support/files.h"

namespace tarjuma::tests {

using Lines = std::vector<std::string>;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

fs::path source_path(const fs::path& relative);
// The model-written sample in configs/, such as "train.hi".
Lines sample_lines(const std::string& name);
// Made-up Devanagari sentences with Zipf-like word frequencies. No two are the same.
Lines made_up_lines(int count, uint64_t seed, int longest = 12);

// The message of the InputError that `work` throws, or "no error".
std::string refusal_of(const std::function<void()>& work);
// Keeps MPI and NCCL, here and in child processes, off the network.
void stay_on_loopback();
void compress(const fs::path& path, const std::string& text, const char* filter);
// With a byte-order mark, as Notepad saves it.
std::string as_utf16(std::string_view text, bool is_big_endian = false);
void flip_byte(const fs::path& path, size_t offset);

// Whether `seen` could be a sample from `chances`, by a chi-squared test at about 4.5 sigma.
testing::AssertionResult follows(const std::vector<double>& seen,
                                 const std::vector<double>& chances);

// A test with a folder of its own, and a small data set to build in it.
class FolderTest : public testing::Test {
 protected:
  fs::path path(const fs::path& name) const { return scratch_.path() / name; }
  fs::path write(const fs::path& name, std::string_view content) const;
  fs::path write_lines(const fs::path& name, const Lines& lines) const;

  // One list of lines for each language.
  CorpusOptions& add_corpus(const std::string& name, const std::map<std::string, Lines>& sides,
                            Role role = Role::train);
  PreparedData prepare(const std::string& folder = "data", int threads = 2) const;

  PrepareOptions options_{.vocabulary = {.size = 500}};

 private:
  ScratchFolder scratch_;
};

// All sentences of one side of a corpus, decoded.
Lines decode_corpus(const PreparedData& data, size_t corpus, size_t side = 0);

}  // namespace tarjuma::tests
