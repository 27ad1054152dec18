#include <ATen/ops/cat.h>

#include <cmath>

#include "support/files.h"
#include "support/record.h"
#include "trainer/export/exported_model.h"
#include "trainer/model/model_folder.h"
#include "trainer/model/safetensors.h"

namespace tarjuma {
namespace {

constexpr std::string_view kEncoderExample =
    R"(# Prints a vector for each line of standard input: python example.py LANGUAGE < text
import sys
from pathlib import Path

import sentencepiece
import torch
from transformers import XLMWithLMHeadModel

folder = Path(__file__).parent
pieces = sentencepiece.SentencePieceProcessor(str(folder / "vocabulary.model"))
model = XLMWithLMHeadModel.from_pretrained(folder).eval()

for line in sys.stdin.buffer:
    ids = torch.tensor([[pieces.eos_id(), *pieces.encode(line.decode()), pieces.eos_id()]])
    # Without langs, transformers silently leaves out the language's embedding.
    langs = torch.full_like(ids, model.config.lang2id[sys.argv[1]])
    print(model.transformer(ids, langs=langs).last_hidden_state[0].mean(0).tolist())
)";

constexpr std::string_view kTranslatorExample =
    R"(# Translates standard input: python example.py < text
import sys
from pathlib import Path

import sentencepiece
import torch
from transformers import AutoModelForSeq2SeqLM

folder = Path(__file__).parent
pieces = sentencepiece.SentencePieceProcessor(str(folder / "vocabulary.model"))
model = AutoModelForSeq2SeqLM.from_pretrained(folder).eval()

for line in sys.stdin.buffer:
    ids = torch.tensor([[pieces.eos_id(), *pieces.encode(line.decode()), pieces.eos_id()]])
    print(pieces.decode(model.generate(ids, num_beams=4)[0].tolist()))
)";

constexpr double kFixedEpsilon = 1e-5;  // Of the norms in BART and Blenderbot.

// Gathers our layers under their names.
struct Renaming {
  const ExportedModel& model;
  NamedTensors weights;

  void add(const std::string& theirs, const std::string& ours, double weight_scale = 1,
           double bias_scale = 1) {
    weights[theirs + ".weight"] = model[ours + ".weight"].mul(weight_scale);
    weights[theirs + ".bias"] = model[ours + ".bias"].mul(bias_scale);
  }

  void add_halves(const std::string& keys, const std::string& values, const std::string& ours,
                  double weight_scale = 1) {
    add(keys, ours, weight_scale);
    for (const char* kind : {".weight", ".bias"}) {
      const std::vector<Tensor> halves = weights[keys + kind].chunk(2);
      weights[keys + kind] = halves[0];
      weights[values + kind] = halves[1];
    }
  }
};

// It never occurs in text.
Token padding_of(const Vocabulary& vocabulary) {
  constexpr Token kOurs = 2;
  return vocabulary.piece(kOurs) == "<pad>" ? kOurs : vocabulary.mask();
}

// BART's norms have a larger epsilon than XLM's. Making all that they read larger, by the root of
// the width, hides the difference and changes nothing else.
bool hides_epsilon(const ModelOptions& options) { return options.norm_epsilon != kFixedEpsilon; }

void add_stack(Renaming& renamed, const std::string& stack, const std::string& language) {
  const ExportedModel& model = renamed.model;
  const bool is_bart = !model.options().is_pre_norm();
  const double scale =
      hides_epsilon(model.options()) ? std::sqrt(static_cast<double>(model.options().width)) : 1;
  const std::string root = "model." + stack + '.';
  const Tensor positions = model.positions_for(stack, language).mul(scale);
  renamed.weights[root + "embed_positions.weight"] =
      is_bart ? at::cat({positions.new_zeros({2, positions.size(1)}), positions}) : positions;
  renamed.add(root + (is_bart ? "layernorm_embedding" : "layer_norm"), model.outer_norm(stack),
              scale, scale);
  const std::vector layers = model.layers_of(stack);
  for (size_t index = 0; index < layers.size(); ++index) {
    const ExportedModel::Layer& layer = layers[index];
    const std::string name = fmt::format("{}layers.{}.", root, index);
    const auto add_attention = [&](const std::string& block, const std::string& ours,
                                   const std::string& norm, double keys_scale) {
      renamed.add(block + ".q_proj", ours + "query", 1 / scale);
      renamed.add_halves(block + ".k_proj", block + ".v_proj", ours + "key_value", keys_scale);
      renamed.add(block + ".out_proj", ours + "attention_out", scale, scale);
      renamed.add(block + "_layer_norm", norm, scale, scale);
    };
    add_attention(name + "self_attn", layer.prefix, layer.own_norm, 1 / scale);
    if (!layer.source_norm.empty())
      add_attention(name + "encoder_attn", layer.prefix + "source_", layer.source_norm, 1);
    renamed.add(name + "fc1", layer.prefix + "expand", 1 / scale);
    renamed.add(name + "fc2", layer.prefix + "contract", scale, scale);
    const double out_scale = index + 1 < layers.size() ? scale : 1;
    renamed.add(name + "final_layer_norm", layer.feed_forward_norm, out_scale, out_scale);
  }
}

}  // namespace

void export_encoder(const ExportedModel& model, const fs::path& out) {
  const ModelOptions& options = model.options();
  if (options.is_pre_norm() || options.feed_forward != 4 * options.width) {
    throw InputError(
        R"({}: XLMWithLMHeadModel takes only an encoder of type "xlm" whose feed_forward is 4 x width)",
        model.folder().string());
  }
  Renaming renamed{model,
                   {{"transformer.embeddings.weight", model["tokens"]},
                    {"transformer.position_embeddings.weight", model["encoder.positions"]},
                    {"pred_layer.proj.bias", model["output_bias"]}}};
  if (options.languages.size() > 1) {
    renamed.weights["transformer.lang_embeddings.weight"] = model["languages"];
  } else {
    renamed.weights["transformer.position_embeddings.weight"] =
        model.positions_for("encoder", options.languages[0]);
  }
  renamed.add("transformer.layer_norm_emb", model.outer_norm("encoder"));
  int index = 0;
  for (const ExportedModel::Layer& layer : model.layers_of("encoder")) {
    const auto name = [&](const char* list, const char* part) {
      return fmt::format("transformer.{}.{}{}", list, index, part);
    };
    renamed.add(name("attentions", ".q_lin"), layer.prefix + "query");
    renamed.add_halves(name("attentions", ".k_lin"), name("attentions", ".v_lin"),
                       layer.prefix + "key_value");
    renamed.add(name("attentions", ".out_lin"), layer.prefix + "attention_out");
    renamed.add(name("layer_norm1", ""), layer.own_norm);
    renamed.add(name("ffns", ".lin1"), layer.prefix + "expand");
    renamed.add(name("ffns", ".lin2"), layer.prefix + "contract");
    renamed.add(name("layer_norm2", ""), layer.feed_forward_norm);
    ++index;
  }
  const Vocabulary& vocabulary = model.vocabulary();
  Json config{{"model_type", "xlm"},
              {"architectures", {"XLMWithLMHeadModel"}},
              {"vocab_size", options.vocabulary_size},
              {"emb_dim", options.width},
              {"n_layers", options.layers},
              {"n_heads", options.heads},
              {"n_langs", options.languages.size()},
              {"dropout", options.dropout},
              {"attention_dropout", options.attention_dropout},
              {"max_position_embeddings", options.positions},
              {"layer_norm_eps", options.norm_epsilon},
              {"unk_index", vocabulary.unknown()},
              {"mask_index", vocabulary.mask()},
              {"mask_token_id", vocabulary.mask()}};
  for (const char* key : {"pad_index", "pad_token_id"}) config[key] = padding_of(vocabulary);
  for (const char* key : {"bos_index", "bos_token_id", "eos_index", "eos_token_id"})
    config[key] = vocabulary.end_of_sentence();
  for (size_t id = 0; id < options.languages.size(); ++id) {
    config["lang2id"][options.languages[id]] = id;
    config["id2lang"][std::to_string(id)] = options.languages[id];
  }
  write_safetensors(out / kWeightsFile, renamed.weights);
  write_file(out / "config.json", config.dump(1) + '\n');
  write_file(out / "example.py", kEncoderExample);
}

// Blenderbot is the stock class that has pre-norm, learnt positions and no norm on its embeddings.
void export_to_transformers(const ExportedModel& model, const Direction& direction,
                            const fs::path& out) {
  const ModelOptions& options = model.options();
  if (options.norm_epsilon != kFixedEpsilon &&
      (options.is_pre_norm() || options.norm_epsilon > kFixedEpsilon / 100)) {
    throw InputError("{}: no class of transformers takes its norm_epsilon of {}. CTranslate2 does",
                     model.folder().string(), options.norm_epsilon);
  }
  Renaming renamed{model,
                   {{"model.shared.weight", model["tokens"]},
                    {"final_logits_bias", model["output_bias"].unsqueeze(0)}}};
  add_stack(renamed, "encoder", direction.from);
  add_stack(renamed, "decoder", direction.to);
  const Token end = model.vocabulary().end_of_sentence();
  const Json tokens{{"bos_token_id", end},
                    {"eos_token_id", end},
                    {"decoder_start_token_id", end},
                    {"pad_token_id", padding_of(model.vocabulary())},
                    {"forced_eos_token_id", end}};
  Json config{{"model_type", options.is_pre_norm() ? "blenderbot" : "bart"},
              {"architectures",
               {options.is_pre_norm() ? "BlenderbotForConditionalGeneration"
                                      : "BartForConditionalGeneration"}},
              {"is_encoder_decoder", true},
              {"vocab_size", options.vocabulary_size},
              {"d_model", options.width},
              {"encoder_layers", options.layers},
              {"decoder_layers", options.decoder_layers},
              {"encoder_attention_heads", options.heads},
              {"decoder_attention_heads", options.heads},
              {"encoder_ffn_dim", options.feed_forward},
              {"decoder_ffn_dim", options.feed_forward},
              {"activation_function", "gelu"},
              {"scale_embedding", options.is_pre_norm() || hides_epsilon(options)},
              {"max_position_embeddings", options.positions},
              {"dropout", options.dropout},
              {"attention_dropout", options.attention_dropout}};
  Json generation{{"max_length", options.positions},
                  {"min_length", 2},
                  {"suppress_tokens", model.banned_pieces()}};
  config.update(tokens);
  generation.update(tokens);
  write_safetensors(out / kWeightsFile, renamed.weights);
  write_file(out / "config.json", config.dump(1) + '\n');
  write_file(out / "generation_config.json", generation.dump() + '\n');
  write_file(out / "example.py", kTranslatorExample);
}

}  // namespace tarjuma
