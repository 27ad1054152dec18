#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "datasets/sampling/options.h"
#include "trainer/model/factor_tables.h"

namespace tarjuma {

// Told, during the backward pass, that the gradients from an offset to the end are complete.
using GradientsReady = std::function<void(int64_t offset)>;

struct Pass {
  bool training = false;  // Dropout is on.
  GradientsReady on_gradients;

  // The gradients from `offset` on are complete once that of `states` is.
  void announce_at(const Tensor& states, int64_t offset) const;
};

// All that training needs of a model, whatever its type.
class Model : public Decodable {
 public:
  // Declares its parameters, and leaves it to the caller to allocate them.
  static std::unique_ptr<Model> declare(const ModelOptions& options, Parameters& parameters);

  // The last layer's states at the predicted rows.
  virtual Tensor read(Objective objective, const DeviceBatch& batch, const Pass& pass) const = 0;
  virtual const Affine& output() const = 0;
  // How many values a training pass holds for each token, at its peak.
  virtual int64_t activations_per_token() const = 0;

  const ModelOptions& options() const { return options_; }
  const FactorTables& factors() const { return factors_; }

 protected:
  Model(ModelOptions options, Parameters& parameters)
      : options_(std::move(options)), factors_(options_, parameters) {}

  ModelOptions options_;
  FactorTables factors_;
};

}  // namespace tarjuma
