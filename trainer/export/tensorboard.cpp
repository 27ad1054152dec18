#include "trainer/export/tensorboard.h"

#include <absl/crc/crc32c.h>

#include "support/protobuf.h"

namespace tarjuma {
namespace {

enum EventField : uint8_t { kWallTime = 1, kStep = 2, kFileVersion = 3, kSummary = 5 };

std::string with_checksum(const std::string& bytes) {
  const auto crc = static_cast<uint32_t>(absl::ComputeCrc32c(bytes));
  return bytes + wire::little_endian(std::rotr(crc, 15) + uint32_t{0xa282ead8});
}

std::string framed(const std::string& event) {
  return with_checksum(wire::little_endian(uint64_t{event.size()})) + with_checksum(event);
}

std::string scalars(const Json& line, std::initializer_list<const char*> keys,
                    const std::string& stage, const std::string& suffix) {
  std::string values;
  for (const char* key : keys) {
    if (!line.contains(key) || !line[key].is_number()) continue;
    values += wire::message(1, wire::message(1, fmt::format("{}/{}{}", stage, key, suffix)) +
                                   wire::real(2, line[key].get<float>()));
  }
  return values;
}

}  // namespace

std::string first_event() { return framed(wire::message(kFileVersion, "brain.Event:2")); }

std::string event_of(const Json& line, double wall_time) {
  const std::string stage = line.value("stage", "");
  std::string values =
      scalars(line, {"loss", "accuracy", "gradient_norm"}, stage,
              "/" + line.value("objective", "")) +
      scalars(line, {"learning_rate", "tokens_per_s", "compute", "data_wait", "rank_wait"}, stage,
              "");
  for (const Json& score : line.value("valid", Json::array())) {
    values +=
        scalars(score, {"perplexity", "accuracy", "chrf", "bleu"}, stage + "/valid",
                fmt::format("/{}/{}", score.value("objective", ""), score.value("language", "")));
  }
  return framed(wire::real(kWallTime, wall_time) +
                wire::integer(kStep, line.value("step", uint64_t{0})) +
                wire::message(kSummary, values));
}

}  // namespace tarjuma
