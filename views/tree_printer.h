#pragma once

#include <string>
#include <string_view>

#include "base/output_file.h"
#include "views/calls_views.h"
#include "views/tree_spool.h"

namespace pt2calls {

// Turns the tree's lines into text.
class TreePrinter {
 public:
  TreePrinter(const TraceContext& context, const ViewOptions& options, OutputFile& out);

  void begin_thread(const Moment& first);
  void print(const TreeLine& line, uint64_t repeats);

 private:
  struct Label {
    std::string name;
    std::string place;  // The module, and the source line.
  };

  void paint(std::string_view colour, std::string_view text);
  [[nodiscard]] Label make_label(FunctionId function) const;
  const Label& label_of(FunctionId function);
  void print_margin(std::string_view length, uint32_t depth);
  void print_event(const TreeLine& line);
  void print_call(const TreeLine& line);

  const TraceContext& context_;
  const ViewOptions& options_;
  OutputFile& out_;
  ThreadId thread_{};
  PerId<FunctionId, Label> labels_;
};

}  // namespace pt2calls
