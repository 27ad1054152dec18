#include <ATen/ops/cat.h>
#include <ATen/ops/scalar_tensor.h>

#include "support/files.h"
#include "support/protobuf.h"
#include "support/record.h"
#include "trainer/export/exported_model.h"

namespace tarjuma {
namespace {

constexpr std::string_view kExample = R"(# Translates standard input: python example.py < text
import json
import sys
from pathlib import Path

import ctranslate2
import sentencepiece

folder = Path(__file__).parent
pieces = sentencepiece.SentencePieceProcessor(str(folder / "vocabulary.model"))
translator = ctranslate2.Translator(str(folder))  # compute_type="int8" is faster.
banned = json.loads((folder / "banned.json").read_text("utf-8"))

lines = [pieces.encode(line.decode().strip(), out_type=str) for line in sys.stdin.buffer]
for result in translator.translate_batch(lines, max_batch_size=64, beam_size=4, suppress_sequences=banned):
    print(pieces.decode(result.hypotheses[0]))
)";

using wire::little_endian;

std::string counted(const std::string& text) {
  return little_endian(static_cast<uint16_t>(text.size() + 1)) + text + '\0';
}

void write_variables(const fs::path& path, const NamedTensors& variables) {
  constexpr uint32_t kFormatVersion = 6;
  constexpr uint32_t kSpecRevision = 7;
  const std::map<at::ScalarType, uint8_t> types{{at::kFloat, 0}, {at::kChar, 1}, {at::kShort, 2}};
  std::string bytes = little_endian(kFormatVersion) + counted("TransformerSpec") +
                      little_endian(kSpecRevision) +
                      little_endian(static_cast<uint32_t>(variables.size()));
  for (const auto& [name, value] : variables) {
    if (value.nbytes() > UINT32_MAX)
      throw InputError("{} is over 4 GB, which CTranslate2 cannot hold", name);
    bytes += counted(name) + little_endian(static_cast<uint8_t>(value.dim()));
    for (const int64_t size : value.sizes()) bytes += little_endian(static_cast<uint32_t>(size));
    bytes += little_endian(types.at(value.scalar_type())) +
             little_endian(static_cast<uint32_t>(value.nbytes()));
    bytes.append(static_cast<const char*>(value.data_ptr()), value.nbytes());
  }
  bytes += little_endian(uint32_t{1}) + counted("decoder/embeddings/weight") +
           counted("encoder/embeddings_0/weight");
  write_file(path, bytes);
}

void add_stack(const ExportedModel& model, const std::string& stack, const std::string& language,
               NamedTensors& variables) {
  constexpr int kErfGelu = 3;
  const bool is_pre_norm = model.options().is_pre_norm();
  const auto set = [&](const std::string& name, const Tensor& value) {
    variables[stack + '/' + name] = value;
  };
  const auto add_norm = [&](const std::string& name, const std::string& ours) {
    set(name + "/gamma", model[ours + ".weight"]);
    set(name + "/beta", model[ours + ".bias"]);
  };
  set("num_heads", at::scalar_tensor(model.options().heads, at::kShort));
  set("activation", at::scalar_tensor(kErfGelu, at::kChar));
  set("pre_norm", at::scalar_tensor(is_pre_norm ? 1 : 0, at::kChar));
  set("scale_embeddings", at::scalar_tensor(is_pre_norm ? 1 : 0, at::kChar));
  set("position_encodings/encodings", model.positions_for(stack, language));
  add_norm(is_pre_norm ? "layer_norm" : "layernorm_embedding", model.outer_norm(stack));
  int index = 0;
  for (const ExportedModel::Layer& layer : model.layers_of(stack)) {
    const auto add_block = [&](const char* block, const std::string& norm,
                               const std::vector<std::vector<const char*>>& linears) {
      const std::string name = fmt::format("layer_{}/{}/", index, block);
      add_norm(name + "layer_norm", norm);
      for (size_t number = 0; number < linears.size(); ++number) {
        for (const char* kind : {"weight", "bias"}) {
          std::vector<Tensor> parts;
          for (const char* ours : linears[number])
            parts.push_back(model[fmt::format("{}{}.{}", layer.prefix, ours, kind)]);
          set(fmt::format("{}linear_{}/{}", name, number, kind), at::cat(parts));
        }
      }
    };
    add_block("self_attention", layer.own_norm, {{"query", "key_value"}, {"attention_out"}});
    if (!layer.source_norm.empty())
      add_block("attention", layer.source_norm,
                {{"source_query"}, {"source_key_value"}, {"source_attention_out"}});
    add_block("ffn", layer.feed_forward_norm, {{"expand"}, {"contract"}});
    ++index;
  }
}

}  // namespace

void export_to_ctranslate2(const ExportedModel& model, const Direction& direction,
                           const fs::path& out) {
  NamedTensors variables{{"encoder/embeddings_0/weight", model["tokens"]},
                         {"decoder/projection/weight", model["tokens"]},
                         {"decoder/projection/bias", model["output_bias"]}};
  add_stack(model, "encoder", direction.from, variables);
  add_stack(model, "decoder", direction.to, variables);
  write_variables(out / "model.bin", variables);

  const Vocabulary& vocabulary = model.vocabulary();
  const std::string end = vocabulary.piece(vocabulary.end_of_sentence());
  const Json config{{"bos_token", end},
                    {"eos_token", end},
                    {"decoder_start_token", end},
                    {"unk_token", vocabulary.piece(vocabulary.unknown())},
                    {"add_source_bos", true},
                    {"add_source_eos", true},
                    {"layer_norm_epsilon", model.options().norm_epsilon}};
  Json pieces;
  for (Token piece = 0; piece < vocabulary.size(); ++piece)
    pieces.push_back(vocabulary.piece(piece));
  Json banned;
  for (const Token piece : model.banned_pieces()) banned.push_back(Json::array({pieces[piece]}));
  write_file(out / "config.json", config.dump(1) + '\n');
  write_file(out / "shared_vocabulary.json", pieces.dump(0) + '\n');
  write_file(out / "banned.json", banned.dump() + '\n');
  write_file(out / "example.py", kExample);
}

}  // namespace tarjuma
