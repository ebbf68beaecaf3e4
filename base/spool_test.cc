#include "base/spool.h"

#include <gtest/gtest.h>

#include <vector>

namespace pt2calls {
namespace {

TEST(Spool, GivesBackWhatItKeptInMemoryAndInItsFile) {
  const auto piece = [](size_t number) {
    return std::string(number * 7, static_cast<char>(number));
  };
  Spool spool(1000);
  std::vector<Spool::Ticket> tickets(40);
  for (size_t number = 0; number < tickets.size(); ++number)
    tickets[number] = spool.put(piece(number));
  EXPECT_FALSE(tickets.front().is_in_file);
  EXPECT_TRUE(tickets.back().is_in_file);
  for (size_t number = tickets.size(); number-- > 0;)
    EXPECT_EQ(spool.get(tickets[number]), piece(number));
}

}  // namespace
}  // namespace pt2calls
