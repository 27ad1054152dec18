#include "trainer/kernels/recurrent/lstm.h"

#include <ATen/ops/tanh_backward.h>

#include <memory>
#include <numeric>

#include "trainer/kernels/backend.h"
#include "trainer/kernels/tape.h"

namespace tarjuma::kernels {
namespace {

const Backend& backend() { return Backend::current(); }

void add_product(const Tensor& a, const Tensor& b, const Tensor& out) {
  backend().multiply(a, b, out, /*accumulate=*/true);
}
void set_product(const Tensor& a, const Tensor& b, const Tensor& out) {
  backend().multiply(a, b, out, /*accumulate=*/false);
}

// For a weight that each step multiplies by.
Tensor prepare(const Parameter& weight, bool forward) {
  if (forward && weight.is_packed()) return weight.packed;
  return backend().prepare_factor(forward ? weight.value.t() : weight.value, Packing::exact);
}

Tensor zeros_like(const Tensor& x) { return x.new_zeros(x.sizes()); }

// One layer's tracks. The caller puts its inputs' part into the gates.
struct LayerRun {
  LayerRun(LstmLayer layer, Steps all_steps, const Tensor& first_hidden, const Tensor& first_cell)
      : weights(std::move(layer)),
        steps(std::move(all_steps)),
        gates(steps.new_track(first_cell, 4 * first_cell.size(1))),
        hidden(steps.track_from_first(first_hidden)),
        cell(steps.track_from_first(first_cell)) {}

  LstmCell cell_at(int64_t step) const {
    return {steps.at(gates, step), weights.bias.value, steps.before(cell, step),
            steps.at(cell, step), steps.at(hidden, step)};
  }

  void forward(int64_t step, const Tensor& recurrent) const {
    const LstmCell rows = cell_at(step);
    add_product(steps.before(hidden, step), recurrent, rows.gates);
    backend().lstm_cell(rows);
  }

  void backward(int64_t step, const Tensor& recurrent) const {
    const LstmCell rows = cell_at(step);
    backend().lstm_cell_backward(rows, steps.at(d_hidden, step), steps.at(d_cell, step),
                                 steps.before(d_cell, step));
    add_product(rows.gates, recurrent, steps.before(d_hidden, step));
  }

  // After the backward pass. `inputs` has the rows of all steps.
  void add_weight_gradients(const Tensor& inputs) const {
    const Tensor d_gates = steps.at_all(gates);
    add_product(d_gates.t(), inputs, weights.input.gradient);
    add_product(d_gates.t(), steps.before_all(hidden), weights.recurrent.gradient);
    backend().add_column_sums(d_gates, weights.bias.gradient);
  }

  // The gradient of the packed rows that came into the gates through `weight`.
  Tensor input_gradient(const Parameter& weight) const {
    const Tensor track = steps.new_track(gates, weight.value.size(1));
    set_product(steps.at_all(gates), weight.value, steps.at_all(track));
    return steps.rows_of(track);
  }

  LstmLayer weights;
  Steps steps;
  Tensor gates, hidden, cell;
  Tensor d_hidden, d_cell;
};

}  // namespace

LstmOutput lstm(const Tensor& x, const LstmLayer& layer, const Steps& steps) {
  const Tensor track = steps.track_from_rows(x.detach());
  const Tensor inputs = steps.at_all(track);
  const Tensor zeros = x.new_zeros({track.size(0) - inputs.size(0), layer.recurrent.value.size(1)});
  LayerRun run(layer, steps, zeros, zeros);
  set_product(inputs, layer.input.factor(), steps.at_all(run.gates));
  const Tensor forward = prepare(layer.recurrent, /*forward=*/true);
  for (int64_t step = 0; step < steps.count(); ++step) run.forward(step, forward);

  const std::vector outs =
      record_all({steps.rows_of(run.hidden), steps.last_of(run.hidden), steps.last_of(run.cell)},
                 {x}, [run, inputs](const std::vector<Tensor>& d_outs) mutable {
                   run.d_hidden = run.steps.track_from_rows(d_outs[0]);
                   run.d_cell = zeros_like(run.cell);
                   run.steps.add_to_last(run.d_hidden, d_outs[1]);
                   run.steps.add_to_last(run.d_cell, d_outs[2]);
                   const Tensor backward = prepare(run.weights.recurrent, /*forward=*/false);
                   for (int64_t step = run.steps.count(); step-- > 0;) run.backward(step, backward);
                   run.add_weight_gradients(inputs);
                   return std::vector{run.input_gradient(run.weights.input)};
                 });
  return {outs[0], {outs[1], outs[2]}};
}

FeedingDecoder::Factors::Factors(const DecoderWeights& weights, bool forward) {
  for (const LstmLayer& layer : weights.layers) {
    inputs.push_back(prepare(layer.input, forward));
    recurrents.push_back(prepare(layer.recurrent, forward));
  }
  combine = prepare(weights.combine, forward);
}

class FeedingDecoder::Run {
 public:
  // The last of `first` is the feed.
  Run(const FeedingDecoder& decoder, const Tensor& embedded, const Attended& attended,
      const LstmStates& first, const Steps& steps, const Dropout& dropout)
      : weights_(decoder.weights_),
        steps_(steps),
        attended_{attended.keys_values.detach(), steps.by_length(attended.first),
                  steps.by_length(attended.count), attended.longest},
        dropout_{dropout.rate, dropout.site,
                 dropout.rate > 0 ? steps.track_from_rows(dropout.keys) : Tensor()},
        embedded_(steps.at_all(steps.track_from_rows(embedded.detach()))),
        probabilities_(steps.new_track(embedded_, attended.longest).zero_()),
        attentional_(steps.new_track(embedded_, first[0].size(1))) {
    for (size_t i = 0; i < weights_.layers.size(); ++i) {
      layers_.emplace_back(weights_.layers[i], steps, first[2 * i].detach(),
                           first[2 * i + 1].detach());
      outputs_.push_back(steps.track_from_first(first.back()));
    }
    set_product(embedded_, weights_.embedded.factor(), steps.at_all(layers_[0].gates));
    for (int64_t step = 0; step < steps.count(); ++step) forward(step, decoder.forward_);
  }

  Tensor rows() const { return steps_.rows_of(feed()); }
  Tensor last_attention() const { return steps_.last_of(probabilities_); }
  LstmStates last_states() const {
    LstmStates states;
    for (const LayerRun& layer : layers_)
      states.insert(states.end(), {steps_.last_of(layer.hidden), steps_.last_of(layer.cell)});
    states.push_back(steps_.last_of(feed()));
    return states;
  }

  // The gradients of the embedded rows, the keys and values, and the layers' first states.
  std::vector<Tensor> differentiate(const Tensor& d_rows) {
    d_feed_ = steps_.track_from_rows(d_rows);
    d_keys_values_ = zeros_like(attended_.keys_values);
    for (LayerRun& layer : layers_) {
      layer.d_hidden = zeros_like(layer.hidden);
      layer.d_cell = zeros_like(layer.cell);
    }
    const Factors factors(weights_, /*forward=*/false);
    for (int64_t step = steps_.count(); step-- > 0;) backward(step, factors);

    add_product(steps_.at_all(d_feed_).t(), steps_.at_all(layers_.back().hidden),
                weights_.combine.gradient);
    add_product(steps_.at_all(layers_[0].gates).t(), embedded_, weights_.embedded.gradient);
    std::vector gradients{layers_[0].input_gradient(weights_.embedded), d_keys_values_};
    for (size_t i = 0; i < layers_.size(); ++i) {
      layers_[i].add_weight_gradients(i == 0 ? steps_.before_all(feed())
                                             : steps_.at_all(outputs_[i - 1]));
      gradients.insert(gradients.end(),
                       {steps_.first_of(layers_[i].d_hidden), steps_.first_of(layers_[i].d_cell)});
    }
    return gradients;
  }

 private:
  const Tensor& feed() const { return outputs_.back(); }

  void drop(size_t layer, int64_t step, const Tensor& x, const Tensor& out) const {
    const Tensor keys = dropout_.rate > 0 ? steps_.at(dropout_.keys, step) : Tensor();
    backend().dropout(x, {dropout_.rate, dropout_.site + static_cast<uint32_t>(layer), keys}, out);
  }

  StepLayout layout_at(int64_t step) const {
    return {.first = attended_.first,
            .count = attended_.count,
            .longest = attended_.longest,
            .coverage = steps_.at(probabilities_, step),
            .is_scaled = false};
  }

  void forward(int64_t step, const Factors& factors) const {
    const auto now = [&](const Tensor& track) { return steps_.at(track, step); };
    add_product(steps_.before(feed(), step), factors.inputs[0], now(layers_[0].gates));
    layers_[0].forward(step, factors.recurrents[0]);
    for (size_t i = 1; i < layers_.size(); ++i) {
      drop(i - 1, step, now(layers_[i - 1].hidden), now(outputs_[i - 1]));
      set_product(now(outputs_[i - 1]), factors.inputs[i], now(layers_[i].gates));
      layers_[i].forward(step, factors.recurrents[i]);
    }
    const Tensor top = now(layers_.back().hidden);
    const Tensor attentional = now(attentional_);
    backend().attention_step(top, attended_.keys_values, layout_at(step), attentional);
    add_product(top, factors.combine, attentional);
    drop(layers_.size() - 1, step, attentional.tanh_(), now(feed()));
  }

  // The step's rows of `d_feed_` become the gradient before the tanh.
  void backward(int64_t step, const Factors& factors) const {
    const auto now = [&](const Tensor& track) { return steps_.at(track, step); };
    Tensor d_sum = now(d_feed_);
    drop(layers_.size() - 1, step, d_sum, d_sum);
    at::tanh_backward_out(d_sum, d_sum, now(attentional_));
    const Tensor d_top = now(layers_.back().d_hidden);
    add_product(d_sum, factors.combine, d_top);
    backend().attention_step_backward(now(layers_.back().hidden), attended_.keys_values,
                                      layout_at(step), d_sum, d_top, d_keys_values_);
    for (size_t i = layers_.size() - 1; i > 0; --i) {
      layers_[i].backward(step, factors.recurrents[i]);
      const Tensor d_input = d_sum.new_empty(d_sum.sizes());
      set_product(now(layers_[i].gates), factors.inputs[i], d_input);
      drop(i - 1, step, d_input, d_input);
      now(layers_[i - 1].d_hidden).add_(d_input);
    }
    layers_[0].backward(step, factors.recurrents[0]);
    add_product(now(layers_[0].gates), factors.inputs[0], steps_.before(d_feed_, step));
  }

  DecoderWeights weights_;
  Steps steps_;
  Attended attended_;
  Dropout dropout_;
  Tensor embedded_;
  Tensor probabilities_;
  Tensor attentional_;  // Before dropout.
  std::vector<LayerRun> layers_;
  std::vector<Tensor> outputs_;  // Each layer's, after dropout. The top layer's is the feed.
  Tensor d_feed_, d_keys_values_;
};

FeedingDecoder::FeedingDecoder(DecoderWeights weights)
    : weights_(std::move(weights)), forward_(weights_, /*forward=*/true) {}

Tensor FeedingDecoder::run(const Tensor& embedded, const Attended& attended,
                           const LstmStates& first, const Steps& steps,
                           const Dropout& dropout) const {
  LstmStates states = first;
  states.push_back(zeros_like(first[0]));
  const auto done = std::make_shared<Run>(*this, embedded, attended, states, steps, dropout);
  std::vector inputs{embedded, attended.keys_values};
  inputs.append_range(first);
  return record(done->rows(), inputs,
                [done](const Tensor& d_rows) { return done->differentiate(d_rows); });
}

void FeedingDecoder::step(const Tensor& embedded, const Attended& attended, LstmStates& states,
                          const Tensor& coverage) const {
  std::vector<int32_t> offsets(embedded.size(0) + 1);
  std::ranges::iota(offsets, 0);
  const Run done(*this, embedded, attended, states, {offsets, embedded.device()}, {});
  states = done.last_states();
  if (coverage.defined()) coverage.add_(done.last_attention());
}

}  // namespace tarjuma::kernels
