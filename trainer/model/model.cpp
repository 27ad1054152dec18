#include "trainer/model/model.h"

#include "trainer/model/lstm.h"
#include "trainer/model/transformer.h"

namespace tarjuma {

void Pass::announce_at(const Tensor& states, int64_t offset) const {
  if (!on_gradients) return;
  states.register_hook(
      [notify = on_gradients, offset](const Tensor& /*gradient*/) { notify(offset); });
}

std::unique_ptr<Model> Model::declare(const ModelOptions& options, Parameters& parameters) {
  if (options.is_recurrent()) return std::make_unique<Lstm>(options, parameters);
  return std::make_unique<Transformer>(options, parameters);
}

}  // namespace tarjuma
