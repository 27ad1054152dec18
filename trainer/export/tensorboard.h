#pragma once

#include <string>
#include <string_view>

#include "support/record.h"

namespace tarjuma {

constexpr std::string_view kTensorBoardFolder = "tensorboard";
constexpr std::string_view kEventsFile = "events.out.tfevents.tarjuma";

// The record that opens an event file, and the one for a line of metrics.jsonl.
std::string first_event();
std::string event_of(const Json& line, double wall_time);

}  // namespace tarjuma
