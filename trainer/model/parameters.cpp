#include "trainer/model/parameters.h"

#include <ATen/ops/empty.h>
#include <c10/util/accumulate.h>

#include <cmath>
#include <cstdlib>

#include "support/arithmetic.h"

namespace tarjuma {
namespace {

constexpr int64_t kAlignment = 64;

double draw(Initial initial, int64_t index, int64_t width, Random& random) {
  if (initial.kind == Initial::sinusoids) {
    const auto [row, column] = std::div(index, width);
    const double angle =
        static_cast<double>(row) /
        std::pow(1e4, static_cast<double>(column - column % 2) / static_cast<double>(width));
    return initial.scale * (column % 2 == 0 ? std::sin(angle) : std::cos(angle));
  }
  if (initial.kind == Initial::constant) return initial.scale;
  const double diagonal = index / width % width == index % width ? initial.diagonal : 0;
  return diagonal + initial.scale * (initial.kind == Initial::normal ? random.normal()
                                                                     : 2 * random.uniform() - 1);
}

}  // namespace

Parameters::Parameters(at::Device device, at::ScalarType precision)
    : values_(at::empty({0}, at::TensorOptions(device))), operands_(values_.to(precision)) {}

Parameter Parameters::declare(std::string name, std::vector<int64_t> shape, Initial initial) {
  const int64_t length = c10::multiply_integers(shape);
  entries_.push_back({std::move(name), std::move(shape), initial, length_,
                      Parameter{values_.new_empty({0}), values_.new_empty({0}),
                                operands_.new_empty({0}), operands_.new_empty({0})}});
  length_ += divide_up(length, kAlignment) * kAlignment;
  return entries_.back().parameter;
}

Parameter Parameters::declare_hidden(std::string name, std::vector<int64_t> shape,
                                     Initial initial) {
  const Parameter matrix = declare(name, std::move(shape), initial);
  return hidden_[std::move(name)] = matrix;
}

void Parameters::allocate(Use use) {
  values_ = values_.new_zeros({length_});
  if (use == Use::training) gradients_ = values_.new_zeros({length_});
  operands_ = values_.to(operands_.scalar_type());  // The same tensor in float32.
  for (const Entry& entry : entries_) {
    entry.parameter.value.set_(entry.view_of(values_));
    if (use == Use::training) entry.parameter.gradient.set_(entry.view_of(gradients_));
    entry.parameter.operand.set_(entry.view_of(operands_));
  }
}

// Our own generator, on the host, gives the same weights with any LibTorch and on any device.
void Parameters::initialise(Key key) const {
  for (const Entry& entry : entries_) {
    Random random(key.with(entry.name));
    const Tensor host = at::empty(entry.shape);
    auto* values = host.data_ptr<float>();
    for (int64_t i = 0, count = host.numel(); i < count; ++i) {
      values[i] = static_cast<float>(draw(entry.initial, i, entry.shape.back(), random));
    }
    entry.parameter.value.copy_(host);
  }
  update_operands();
}

void Parameters::update_operands() const {
  if (!operands_.is_same(values_)) operands_.copy_(values_);
}

NamedTensors Parameters::by_name(const Tensor& flat) const {
  NamedTensors views;
  for (const Entry& entry : entries_) views[entry.name] = entry.view_of(flat);
  return views;
}

Tensor Parameters::Entry::view_of(const Tensor& flat) const {
  return flat.narrow(0, offset, c10::multiply_integers(shape)).view(shape);
}

}  // namespace tarjuma
