#pragma once

// What the page can ask. page/types.js describes each answer.

#include <functional>
#include <optional>

#include "browser/call_index.h"
#include "browser/query.h"
#include "views/json.h"

namespace pt2calls::browser {

struct Question {
  const Setting& setting;
  const CallIndex& index;
  const Query& query;

  // Each reads a parameter, and throws BadRequest if it does not fit the index.
  [[nodiscard]] Tick tick(const std::string& name) const;
  [[nodiscard]] ThreadId thread(std::string_view number) const;
  [[nodiscard]] FunctionId function() const;
  // The frame that `call` names, unless this index has none such.
  [[nodiscard]] std::optional<LogEntry> frame() const;
  [[nodiscard]] LogEntry required_frame() const;
};

// The work of an answer, which begins only once the whole request has been checked. The setting and
// the index outlive it, and the query does not.
using Work = std::function<Json(Progress&)>;

Json overview(const Setting& setting, const CallIndex& index, const Frames& frames);
Work timeline_work(const Question& question);
Work graph_work(const Question& question);
Work table_work(const Question& question);
Work function_work(const Question& question);
Work find_work(const Question& question);
Work call_work(const Question& question);
Work comparison_work(const Question& question);
Work source_work(const Question& question);

// How the page names a frame: its call's id, a slash, and its depth.
std::string frame_name(const CallIndex& index, const LogEntry& frame);

}  // namespace pt2calls::browser
