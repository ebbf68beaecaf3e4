#include "base/spool.h"

#include <span>
#include <utility>

namespace pt2calls {

Spool::Ticket Spool::put(std::string data) {
  std::unique_lock lock(mutex_);
  if (const size_t cost = data.capacity() + sizeof(std::string); cost <= room_in_memory_) {
    room_in_memory_ -= cost;
    return {in_memory_.size(), in_memory_.emplace_back(std::move(data)).size()};
  }
  if (!file_.is_open()) file_ = Descriptor::temporary();
  const uint64_t offset = std::exchange(file_size_, file_size_ + data.size());
  lock.unlock();
  file_.write_at(offset, data);
  return {offset, data.size(), true};
}

std::string Spool::get(const Ticket& ticket) {
  if (!ticket.is_in_file) {
    const std::scoped_lock lock(mutex_);
    return in_memory_[ticket.place];
  }
  std::string data(ticket.size, '\0');
  file_.read_at(ticket.place, std::as_writable_bytes(std::span(data)));
  return data;
}

}  // namespace pt2calls
