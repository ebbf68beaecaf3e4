#pragma once

#include <string>

#include "base/output_file.h"
#include "views/tree_spool.h"

namespace pt2calls {

// Turns the tree's lines into text.
class TreePrinter {
 public:
  TreePrinter(const TraceContext& context, OutputFile& out);

  void begin_thread(const Moment& first);
  void print(const TreeLine& line);

 private:
  struct Label {
    std::string name;
    std::string module;
  };

  const Label& label_of(FunctionId function);
  void print_margin(std::string_view length, uint32_t depth);
  void print_call(const TreeLine& line);

  const TraceContext& context_;
  OutputFile& out_;
  ThreadId thread_{};
  PerId<FunctionId, Label> labels_;
};

}  // namespace pt2calls
