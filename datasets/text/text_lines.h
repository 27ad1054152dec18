#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "datasets/text/line_reader.h"

// Text of which no line may be dropped: what is translated, and what it is scored against.
namespace tarjuma {

// Takes off what editors add: a byte-order mark, and the CR of CRLF.
void trim_line(std::string& line);

// The next line, trimmed. False at the end. Throws InputError, with the line, unless it is UTF-8.
bool read_line(SegmentReader& reader, std::string& line);
std::vector<std::string> read_lines(const std::filesystem::path& path);

// Each with its LF.
std::string join_lines(const std::vector<std::string>& lines);
std::vector<std::string> split_lines(std::string_view text);

}  // namespace tarjuma
