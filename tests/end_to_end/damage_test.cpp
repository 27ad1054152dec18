#include "datasets/text/line_reader.h"
#include "support/random.h"
#include "tests/helpers/program.h"
#include "trainer/loop/checkpoints.h"
#include "trainer/model/safetensors.h"

namespace tarjuma::tests {
namespace {

class Damage : public ProgramTest {
 protected:
  // `read` must refuse each damaged copy of the file, or give what it gave before.
  void expect_noticed(const fs::path& file, const std::function<std::string()>& read) const {
    constexpr int kRounds = 24;
    const std::string whole = read_file(file);
    const std::string expected = read();
    Random random(Key(1).with(file.filename().string()));
    int refusals = 0;
    for (int round = 0; round < kRounds; ++round) {
      std::string damaged = whole;
      const int64_t place = random.below(std::ssize(whole));
      damaged[place] = static_cast<char>(damaged[place] ^ (1 + random.below(255)));
      write(file, round % 3 == 0 ? whole.substr(0, place) : damaged);
      try {
        EXPECT_EQ(read(), expected) << file << " at " << place;
      } catch (const InputError&) {
        ++refusals;
      }
    }
    write(file, whole);
    EXPECT_GE(refusals, kRounds / 3) << file;
  }
};

TEST_F(Damage, InAnyStoredFileIsNoticed) {
  run("out");
  const fs::path checkpoint = fs::canonical(path("out/checkpoints/last"));
  for (const auto& entry : std::vector<fs::path>(fs::directory_iterator(checkpoint), {})) {
    expect_noticed(entry, [&] { return Checkpoint::open(checkpoint).recipe.dump(); });
  }
  for (const char* name : {"manifest.json", "piece_counts.json", "vocabulary.model",
                           "train/hi-mr/000000.h5", "train/hi/000000.h5"}) {
    expect_noticed(path("out/data") / name, [&] {
      const PreparedData data(path("out/data"));
      data.verify_all_shards();
      return data.manifest.identity() + Json(decode_corpus(data, 0)).dump();
    });
  }
}

TEST_F(Damage, InputPastALimitIsRefusedInLittleMemory) {
  write("model.safetensors", std::string(8, '\x7f'));
  EXPECT_THAT(refusal_of([&] { read_safetensors(path("model.safetensors"), {}); }),
              HasSubstr("not a safetensors file"));
  const std::vector<std::pair<Words, std::string>> cases{
      {{"run", "/dev/zero", "--out", path("out")}, "over 16 MB"},
      {{"score", "--ref", "/dev/zero", "/dev/zero"}, "/dev/zero:1: the line is over 100 MB"},
      {{"translate", "model", "--beam", "1000000000"}, "not in range"}};
  const int64_t at_rest = tarjuma({"--version"}).peak_bytes;
  for (const auto& [arguments, message] : cases) {
    const Exit exit = tarjuma(arguments);
    EXPECT_EQ(exit.code, 2);
    EXPECT_THAT(exit.output, HasSubstr(message));
    EXPECT_LT(exit.peak_bytes - at_rest, 4 * int64_t{kLongestLine});
  }
}

}  // namespace
}  // namespace tarjuma::tests
