// Usage: tarjuma_logits MODEL OUT FROM TO SOURCE TARGET
// Writes a model's logits as safetensors, for bench/check_formats.py. SOURCE and TARGET are JSON
// lists of ids, each between two </s>. If TO is empty, the encoder fills in SOURCE.

#include <c10/core/GradMode.h>

#include <algorithm>
#include <numeric>

#include "launch/failure.h"
#include "support/record.h"
#include "trainer/kernels/operations.h"
#include "trainer/model/model_folder.h"
#include "trainer/model/network.h"
#include "trainer/model/safetensors.h"

namespace tarjuma {
namespace {

void write_logits(const std::vector<std::string>& words) {
  const c10::NoGradGuard no_gradients;
  const Network network(check_model(words.at(0)).model, at::kCPU, at::kFloat, Use::translating);
  load_weights(words[0], network.parameters);
  const auto sentence = [&](const std::string& ids, const std::string& language) {
    const std::vector<std::string>& all = network.model.options().languages;
    return Sentence{Json::parse(ids),
                    static_cast<int32_t>(std::ranges::find(all, language) - all.begin())};
  };
  const Sentence source = sentence(words.at(4), words[2]);
  Batch batch;
  if (words[3].empty()) {
    std::vector<int32_t> places(source.tokens.size());
    std::ranges::iota(places, 0);
    batch.append({source.tokens, places, std::vector(places.size(), source.language), places,
                  source.tokens});
  } else {
    batch.append(Sequence::translation(source, sentence(words.at(5), words[3])));
  }
  const Tensor states =
      network.model.read(words[3].empty() ? Objective::mlm : Objective::mt, {batch, at::kCPU}, {});
  write_safetensors(words[1], {{"logits", kernels::linear(states, network.model.output())}});
}

}  // namespace
}  // namespace tarjuma

int main(int argc, char** argv) {
  try {
    tarjuma::write_logits({argv + 1, argv + argc});
  } catch (...) {
    return tarjuma::report_failure();
  }
}
