#pragma once

#include <string>
#include <vector>

#include "analysis/annotation.h"
#include "base/output_file.h"
#include "views/json.h"
#include "views/recording_facts.h"
#include "views/shown_names.h"
#include "views/source_files.h"

namespace pt2calls {

struct AnnotationReport {
  const RecordingFacts& facts;
  const Annotation& annotation;
  const SourceFiles& sources;
  bool shows_instructions = false;
  bool has_times = false;  // The clock is fine enough to time single lines.
  NameLength names = NameLength::kShort;
};

// The source with a count on each line; or the instructions, if asked for or if there is no source.
void write_annotation_text(const AnnotationReport& report, OutputFile& out);
Json annotation_json(const AnnotationReport& report);

}  // namespace pt2calls
