// Two builds of this differ in one container: -DORDERED uses a tree in place of a hash table.
#include <map>
#include <unordered_map>

#include "sample.h"

#ifdef ORDERED
using Balances = std::map<int, int>;
#else
using Balances = std::unordered_map<int, int>;
#endif

static volatile int sink;

#ifdef SEPARATE
KEEP
#else
inline
    __attribute__((always_inline))
#endif
    void
    audit(int amount) {
  for (int step = 0; step < 20; ++step) sink = amount;
}

KEEP void post(Balances& balances, int account) { audit(balances[account] += account); }

int main() {
  Balances balances;
  for (int entry = 0; entry < 150; ++entry) post(balances, (entry * 37) % 50);
  return 0;
}
