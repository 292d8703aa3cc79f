#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string>

#include "support/file.hpp"

namespace stallmap::trace {

using Writer = std::function<void(std::ostream&)>;

/// Sixteen hex digits that name this run of `stallmap trace`, on any host.
const std::string& invocation_id();

/// Where this invocation prepares a file for `folder`.
std::filesystem::path draft_in(const std::filesystem::path& folder);

/// Writes the content for `path` to the draft beside it, and returns that. Throws UsageError.
std::filesystem::path write_draft(const std::filesystem::path& path, const Writer& write);

/// Replaces `path` only once the new content is complete. For names that are stallmap's alone.
void write_file(const std::filesystem::path& path, const Writer& write);

/// False, with nothing moved, if `to` exists.
bool move_if_free(const std::filesystem::path& from, const std::filesystem::path& to);

/// Waits until no other invocation is working on the folder's shared files. Closing it lets go.
Descriptor lock_folder(const std::filesystem::path& folder);

}  // namespace stallmap::trace
