#pragma once

#include "decoder/engine.h"

namespace pt2calls {

// A site names a place in a file, so it cannot say which of two mappings of that file ran. This
// notes that in the listed instructions of a run, going by the last address that the trace gave.
void note_mappings_that_ran(const Run& run, const SegmentWork& work, const AddressSpace& space,
                            const CodeTables& code, std::span<Transfer> transfers);

}  // namespace pt2calls
