#include "trainer/decode/ensemble.h"

#include <ATen/ops/stack.h>

namespace tarjuma {
namespace {

struct JointDecoding : Decoding {
  Tensor step(std::span<const int32_t> parents, std::span<const Token> tokens) override {
    std::vector<Tensor> each;
    for (const auto& member : members) each.push_back(member->step(parents, tokens).log_softmax(1));
    return at::stack(each).logsumexp(0);
  }

  Tensor coverage() const override {
    std::vector<Tensor> each;
    for (const auto& member : members) each.push_back(member->coverage());
    return at::stack(each).mean(0);
  }

  std::vector<std::unique_ptr<Decoding>> members;
};

}  // namespace

std::unique_ptr<Decoding> Ensemble::start(std::span<const Prompt> prompts,
                                          bool tracks_coverage) const {
  if (models_.size() == 1) return models_[0]->start(prompts, tracks_coverage);
  auto joint = std::make_unique<JointDecoding>();
  for (const Decodable* model : models_)
    joint->members.push_back(model->start(prompts, tracks_coverage));
  return joint;
}

}  // namespace tarjuma
