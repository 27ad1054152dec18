#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "datasets/prepare/options.h"
#include "datasets/shards/prepared_data.h"

// Translations are scored against valid and test text as the user wrote it, which the vocabulary's
// normalisation may change. So a data folder keeps that text beside the shards.
namespace tarjuma {

// Copies a parallel valid or test set into `folder`, and notes its checksums in `corpus`.
void keep_held_out_text(const CorpusOptions& options, const std::filesystem::path& folder,
                        Corpus& corpus);

// Where no text was kept, as with users' own shards, the tokens are decoded.
std::vector<std::string> read_held_out_text(const PreparedData& data, const Corpus& corpus,
                                            const std::string& language);

// The same, less any factors that it was given with.
std::vector<std::string> read_plain_text(const PreparedData& data, const Corpus& corpus,
                                         const std::string& language);

}  // namespace tarjuma
