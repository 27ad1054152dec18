#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "support/random.h"
#include "trainer/kernels/types.h"

namespace tarjuma {

using NamedTensors = std::map<std::string, Tensor>;

// How a parameter starts.
struct Initial {
  enum Kind : uint8_t { constant, uniform, normal, sinusoids } kind;
  double scale;         // The value, the bound, the standard deviation, or the amplitude.
  double diagonal = 0;  // Added along the diagonal of each square of a random matrix.
};

enum class Use : uint8_t { training, translating };

// A model's parameters, in two flat buffers: values and gradients. A model declares them in the
// order of its forward pass, so that the backward pass completes the gradients from the end.
class Parameters {
 public:
  explicit Parameters(at::Device device, at::ScalarType precision = at::kFloat);

  // The result is empty until `allocate`.
  Parameter declare(std::string name, std::vector<int64_t> shape, Initial initial);
  // The same for a matrix that turns one layer's states into another's.
  Parameter declare_hidden(std::string name, std::vector<int64_t> shape, Initial initial);
  // The length of the buffers so far, and so the offset of the next parameter.
  int64_t length() const { return length_; }
  void allocate(Use use = Use::training);
  void initialise(Key key) const;
  // Must follow any change to the values: in bfloat16, products read a rounded copy.
  void update_operands() const;

  const Tensor& values() const { return values_; }
  const Tensor& gradients() const { return gradients_; }
  const std::map<std::string, Parameter>& hidden() const { return hidden_; }
  // Views into any buffer that is laid out like these, by parameter name.
  NamedTensors by_name(const Tensor& flat) const;

 private:
  struct Entry {
    std::string name;
    std::vector<int64_t> shape;
    Initial initial;
    int64_t offset;
    Parameter parameter;

    Tensor view_of(const Tensor& flat) const;
  };

  std::vector<Entry> entries_;
  std::map<std::string, Parameter> hidden_;
  int64_t length_ = 0;
  Tensor values_;
  Tensor gradients_;
  Tensor operands_;
};

}  // namespace tarjuma
