#pragma once

#include "calltree/later_facts.h"
#include "calltree/merger.h"
#include "calltree/rules.h"

namespace pt2calls {

// Reads the rest of the residues and collects what they reveal. It starts from copies of the join's
// stacks and merger, at the first transfer whose verdict the join cannot answer by itself.
//
// It applies the same rules as the join. But where the join picks a fiber or bridges a gap, this
// starts an empty stack and lists the callers that the thread then returns to.
LaterFacts look_ahead(StackBuilder stacks, Merger merger, const Transfer& transfer,
                      Verdict verdict);

}  // namespace pt2calls
