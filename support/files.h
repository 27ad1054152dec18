#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace tarjuma {

namespace fs = std::filesystem;

std::string last_system_error();

// These throw InputError, with the path and the reason.
std::ifstream open_file(const fs::path& path);
std::string read_file(const fs::path& path);

// Whatever happens, `path` holds either its old content or all of the new.
void write_file(const fs::path& path, std::span<const std::string_view> parts);
void write_file(const fs::path& path, std::string_view content);

// The same for a folder: `fill` writes into a fresh one, which is synced and then renamed.
void write_folder(const fs::path& path, const std::function<void(const fs::path&)>& fill);
// Renames first, so that an interruption leaves no half of a folder under the old name.
void remove_folder(const fs::path& path);
// Points the symbolic link `path` at `target`, where the file system has links.
void write_link(const fs::path& path, const fs::path& target);

// A folder under the system's temporary directory, removed with all its content.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

class Descriptor {
 public:
  // `flags` are those of open(2).
  Descriptor(fs::path path, int flags);
  ~Descriptor();
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }
  void write(std::string_view bytes) const;
  void sync() const;
  // False if another process has the lock. The system releases it when its holder ends.
  bool try_lock() const;

 private:
  fs::path path_;
  int number_;
};

// True if a Descriptor has the lock, and this file system shows it here.
bool is_locked(const fs::path& path);

}  // namespace tarjuma
