#include "index/range_workers.h"

#include <algorithm>
#include <utility>

namespace pt2calls {
namespace {

constexpr size_t kMegabyte = size_t{1} << 20;
// The join is about 3% of the work, so it cannot keep more workers than this busy. Each would still
// cost megabytes for its caches and totals.
constexpr size_t kMostWorkers = 32;
constexpr uint32_t kRangesAheadForWorker = 32;
constexpr size_t kBytesAheadForWorker = 12 * kMegabyte;
constexpr size_t kMostBytesAhead = 160 * kMegabyte;
// A replay also holds the present range of every stream, so less is left for reading ahead.
constexpr size_t kMostBytesAheadOfReplay = 48 * kMegabyte;
constexpr size_t kMostOpenBytes = 224 * kMegabyte;
// Waking a thread costs as much as joining a range, so each side waits for this many.
constexpr unsigned kRangesForWaking = 24;
constexpr size_t kPostedForWaking = 12;

std::optional<ReadAhead::Extent> extent_of(const Residue& residue) {
  if (residue.transfers.empty()) return std::nullopt;
  return ReadAhead::Extent{
      residue.transfers.front().time.value + residue.parts.front().untimed_order,
      residue.transfers.back().time.value + residue.parts.back().untimed_order};
}

size_t bytes_in(const FoldedRange& range) {
  return range.residue.bytes() + range.transfers.bytes();
}

}  // namespace

RangeWorkers::RangeWorkers(DecodeContext& decoding, WalkOptions options)
    : decoding_(decoding),
      options_(std::move(options)),
      store_(decoding, options_),
      worker_count_(
          static_cast<unsigned>(std::min({size_t{options_.jobs}, store_.size(), kMostWorkers}))),
      trace_size_(decoding.recording.trace_size()),
      own_tools_(make_tools()) {
  if (worker_count_ <= 1) return;
  pool_.emplace(worker_count_);
  for (; workers_ < pool_->size(); ++workers_) pool_->run([this] { work(); });
}

RangeStore::Tools RangeWorkers::make_tools() const {
  return {{decoding_.recording, decoding_.symbolizer, options_.start},
          options_.make_summarizer ? options_.make_summarizer(worker_count_) : nullptr};
}

void RangeWorkers::work() {
  std::unique_lock lock(mutex_, std::defer_lock);
  try {
    RangeStore::Tools tools = make_tools();
    lock.lock();
    while (!is_stopping_) {
      // Posted work comes first, because it frees memory.
      const bool has_posted = !posted_.empty() && !error_;
      const auto task =
          has_posted || is_paused_ || error_ ? std::nullopt : read_ahead_.take_task(awaited_);
      const bool is_awaited_ready =
          awaited_ && ready_.contains(read_ahead_.next_to_read(*awaited_));
      if (is_paused_ ||
          (is_awaited_ready && (!task || finished_while_waiting_ >= kRangesForWaking)))
        has_result_.notify_one();
      if (has_posted) {
        run_next_posted(tools, lock);
      } else if (task) {
        has_work_.notify_one();
        run(*task, tools, lock);
      } else {
        has_work_.wait(lock);
      }
    }
    const bool hands_in = wants_results_ && tools.summarizer;
    lock.unlock();
    if (hands_in) tools.summarizer->finish();
  } catch (...) {
    if (!lock.owns_lock()) lock.lock();
    error_ = std::current_exception();
    has_result_.notify_one();
  }
}

void RangeWorkers::run(const ReadAhead::Task& task, RangeStore::Tools& tools,
                       std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  RangeStore::Made made = store_.make(task.range, walk_.replay, stores_residues_, tools);
  lock.lock();
  read_ahead_.finish_task(task, extent_of(made.range->residue), made.working_bytes,
                          bytes_in(*made.range));
  ready_[task.range] = std::move(made.range);
  ++finished_while_waiting_;
}

void RangeWorkers::run(const Posted& posted, RangeStore::Tools& tools) {
  const bool is_kept = posted.range && !posted.range->transfers.empty();
  posted.use(is_kept ? DecodedRange{posted.range->transfers.from(0)}
                     : store_.decode(posted.id, tools));
}

void RangeWorkers::run_next_posted(RangeStore::Tools& tools, std::unique_lock<std::mutex>& lock) {
  {
    const Posted posted = std::move(posted_.front());
    posted_.pop_front();
    lock.unlock();
    run(posted, tools);
  }
  lock.lock();
  --unfinished_posted_;
  if (most_posted_left_ && unfinished_posted_ <= *most_posted_left_) has_result_.notify_one();
}

void RangeWorkers::wait_for_posted(size_t most_left, std::unique_lock<std::mutex>& lock) {
  most_posted_left_ = most_left;
  has_result_.wait(lock, [&] { return error_ || unfinished_posted_ <= most_left; });
  most_posted_left_.reset();
  if (error_) std::rethrow_exception(error_);
}

void RangeWorkers::post(RangeId id, Range range, Work use) {
  Posted posted{id, std::move(range), std::move(use)};
  if (workers_ == 0) return run(posted, own_tools_);
  std::unique_lock lock(mutex_);
  if (unfinished_posted_ >= (2 * workers_) + kPostedForWaking) wait_for_posted(2 * workers_, lock);
  posted_.push_back(std::move(posted));
  ++unfinished_posted_;
  has_work_.notify_one();
}

void RangeWorkers::wait_for(size_t stream, std::unique_lock<std::mutex>& lock) {
  const RangeId id = read_ahead_.next_to_read(stream);
  if (ready_.contains(id)) return;
  if (workers_ == 0) {
    if (const auto task = read_ahead_.take_task(stream)) run(*task, own_tools_, lock);
    return;
  }
  if (const std::optional<ReadAhead::Task> late = read_ahead_.range_in_the_way_of(stream)) {
    const std::shared_ptr<FoldedRange> range = std::move(ready_.extract(late->range).mapped());
    store_.store(late->range, range->residue);
    read_ahead_.give_up(*late, extent_of(range->residue).value_or(ReadAhead::Extent{}).first,
                        bytes_in(*range));
  }
  awaited_ = stream;
  finished_while_waiting_ = 0;
  has_work_.notify_one();
  has_result_.wait(lock, [&] { return error_ || ready_.contains(id); });
  awaited_.reset();
  if (error_) std::rethrow_exception(error_);
}

RangeSource::Range RangeWorkers::next_range(size_t stream) {
  const RangeId id = walk_.next[stream];
  std::unique_lock lock(mutex_);
  wait_for(stream, lock);
  std::shared_ptr<FoldedRange> range = std::move(ready_.extract(id).mapped());
  read_ahead_.note_read(stream, bytes_in(*range));
  const bool wakes = !range->transfers.empty() || ++read_since_waking_ % kRangesForWaking == 0;
  lock.unlock();
  if (wakes) has_work_.notify_one();

  walk_.next[stream] = RangeId{index_of(id) + 1};
  walk_.trace_bytes_done += store_.trace_bytes_in(id);
  report_progress(std::min(walk_.trace_bytes_done, trace_size_ - 1));
  return open(stream, std::move(range), 0);
}

// With very many busy streams, the later ones keep only a piece of their range at a time, and it is
// decoded again for the next piece.
RangeSource::Range RangeWorkers::open(size_t stream, std::shared_ptr<FoldedRange> range,
                                      uint32_t first) {
  constexpr size_t kFewestTransfers = 256;
  walk_.all_open_bytes -= walk_.open_bytes[stream];
  const size_t room =
      std::max({kMostOpenBytes - std::min(kMostOpenBytes, walk_.all_open_bytes),
                kMostOpenBytes / 4 / walk_.open_bytes.size(), kFewestTransfers * sizeof(Transfer)});
  if (range->transfers.bytes() > room && !range->is_replayed) {
    range = std::make_shared<FoldedRange>(FoldedRange{std::move(range->residue)});
  } else if (range->transfers.bytes() > room) {
    if (first == 0 && !range->residue.spans.empty()) first = range->residue.spans.front().begin;
    const std::span<const Transfer> rest = range->transfers.from(first);
    range = std::make_shared<FoldedRange>(FoldedRange{
        .residue = std::move(range->residue),
        .transfers = TransferList(rest.first(std::min(rest.size(), room / sizeof(Transfer)))),
        .first_kept = first,
        .is_replayed = true});
  }
  walk_.all_open_bytes += walk_.open_bytes[stream] = range->transfers.bytes();
  return range;
}

RangeSource::Range RangeWorkers::with_transfers_from(RangeId range, uint32_t first) {
  const auto stream = std::ranges::upper_bound(streams(), range, {}, &StreamRanges::end);
  // Its spans were summarized when it was first folded.
  std::unique_ptr<SpanSummarizer> summarizer = std::exchange(own_tools_.summarizer, nullptr);
  RangeStore::Made made = store_.make(range, {walk_.replay.decoding}, false, own_tools_);
  own_tools_.summarizer = std::move(summarizer);
  return open(stream - streams().begin(), std::move(made.range), first);
}

// Lets the running tasks end, and starts no others.
void RangeWorkers::pause(std::unique_lock<std::mutex>& lock) {
  is_paused_ = true;
  has_result_.wait(lock, [&] { return error_ || read_ahead_.tasks_running() == 0; });
  if (error_) std::rethrow_exception(error_);
}

void RangeWorkers::switch_to(Walk walk, bool stores_residues) {
  std::unique_lock lock(mutex_);
  pause(lock);
  for (const auto& [id, range] : std::exchange(ready_, {})) store_.store(id, range->residue);
  walk_ = std::move(walk);
  stores_residues_ = stores_residues;
  const size_t most_bytes =
      walk_.replay.decoding == nullptr ? kMostBytesAhead : kMostBytesAheadOfReplay;
  read_ahead_ = {streams(),
                 walk_.next,
                 {std::min(most_bytes, worker_count_ * kBytesAheadForWorker),
                  worker_count_ * kRangesAheadForWorker}};
  began_ = std::chrono::steady_clock::now();
  is_paused_ = false;
  has_work_.notify_one();
}

void RangeWorkers::begin_walk(ReplayChoice replay) {
  Walk walk{.replay = std::move(replay), .open_bytes = std::vector<size_t>(streams().size())};
  for (const StreamRanges& stream : streams()) walk.next.push_back(stream.first);
  switch_to(std::move(walk), false);
}

void RangeWorkers::end_walk() {
  std::unique_lock lock(mutex_);
  pause(lock);
  wait_for_posted(0, lock);
  lock.unlock();
  report_progress(trace_size_);
}

void RangeWorkers::look_ahead(const std::function<void()>& read) {
  Walk interrupted = walk_;
  Walk ahead = walk_;
  ahead.replay = {};
  switch_to(std::move(ahead), true);
  read();
  report_progress(trace_size_);
  switch_to(std::move(interrupted), false);
}

void RangeWorkers::report_progress(uint64_t bytes_done) const {
  if (!options_.on_progress) return;
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began_;
  options_.on_progress({bytes_done, trace_size_, elapsed.count()});
}

void RangeWorkers::stop() {
  {
    const std::scoped_lock lock(mutex_);
    is_stopping_ = true;
  }
  has_work_.notify_all();
  pool_.reset();
  workers_ = 0;
}

void RangeWorkers::finish() {
  {
    const std::scoped_lock lock(mutex_);
    wants_results_ = true;
  }
  stop();
  if (error_) std::rethrow_exception(error_);
  if (own_tools_.summarizer) own_tools_.summarizer->finish();
}

}  // namespace pt2calls
