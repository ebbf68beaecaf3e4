#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/descriptor.h"

namespace pt2calls {

// Buffered output. A regular file appears at commit(), whole, or not at all; standard output
// ("-"), devices and pipes are written directly.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view data) {
    if (data.size() > buffer_.size() - used_) [[unlikely]] {
      write_through(data);
      return;
    }
    used_ += data.copy(buffer_.data() + used_, data.size());
  }
  // Returns room for at least `size` bytes, which must be few. Fill it in place, and then call
  // advance(). That spares a copy.
  std::span<char> room_for(size_t size) {
    if (size > buffer_.size() - used_) flush();
    return std::span(buffer_).subspan(used_);
  }
  void advance(size_t size) { used_ += size; }
  // Changes bytes already written. Only for a regular file.
  void overwrite(uint64_t offset, std::string_view data);
  // Sends what is written from now on to `file`, and closes the present one.
  void divert(Descriptor file) { file_ = std::move(file); }
  void flush() { write_through({}); }
  void commit();

  [[nodiscard]] uint64_t size() const { return flushed_ + used_; }
  [[nodiscard]] bool is_regular_file() const { return !target_.empty(); }
  [[nodiscard]] bool is_terminal() const;
  [[nodiscard]] const std::string& name() const { return file_.name(); }

  // Throws if commit() would replace the file at `input`.
  void refuse_to_replace(const std::string& input) const;
  // Denies access to everyone who cannot read the file at `source`. The same is always done for the
  // file that this one replaces.
  void keep_as_private_as(const std::string& source);

 private:
  void open_draft(const std::string& path);
  void write_through(std::string_view data);

  Descriptor file_;
  std::string target_;      // Empty when written directly.
  std::string draft_;       // Empty while the draft has no name.
  mode_t permissions_ = 0;  // The file gets these at commit().
  std::vector<char> buffer_ = std::vector<char>(size_t{1} << 18);
  size_t used_ = 0;
  uint64_t flushed_ = 0;
};

}  // namespace pt2calls
