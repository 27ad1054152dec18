#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tarjuma {

// Of the sentences that a model has been trained on, in pieces.
struct Lengths {
  double mean = 0;
  int64_t longest = 0;
};

// Of the tables for true factors. All are empty if there are none.
struct FactorSizes {
  int64_t stems = 0;
  int64_t tags = 0;
  std::vector<std::string> languages;  // That have factors.
};

// The defaults are the XLM paper's.
struct ModelOptions {
  std::string type = "xlm";
  int64_t layers = 6;
  int64_t decoder_layers = 0;  // Zero for an encoder alone.
  int64_t heads = 8;
  int64_t width = 256;
  int64_t feed_forward = 1024;
  int64_t positions = 512;
  double dropout = 0.1;
  double attention_dropout = 0.1;
  double norm_epsilon = 1e-12;
  bool bidirectional = false;  // These three are the LSTM's.
  bool tied_embeddings = false;
  double embedding_scale = 1;

  // These follow from the data.
  int64_t vocabulary_size = 0;
  std::vector<std::string> languages;
  std::map<std::string, Lengths> reads;   // The languages that it has learnt to translate from,
  std::map<std::string, Lengths> writes;  // and into.
  FactorSizes factors;

  bool is_recurrent() const { return type == "lstm"; }
  bool is_pre_norm() const { return type == "transformer"; }
  bool has_decoder() const { return decoder_layers > 0; }
  bool translates(const std::string& from, const std::string& to) const {
    return reads.contains(from) && writes.contains(to);
  }
};

}  // namespace tarjuma
