#include "base/function_names.h"

#include <gmock/gmock.h>

#include <array>
#include <string>
#include <vector>

namespace pt2calls {
namespace {

TEST(Spellings, LeaveOutWhatAUserWouldNotType) {
  const std::vector<std::array<std::string, 3>> cases{
      {"main", "main", "main"},
      {"m::f::<(i32, u8)>", "m::f::<(i32, u8)>", "m::f"},
      {"f.constprop.0.isra.0", "f", "f"},
      {"ns::f(int, void (*)(char)) const [clone .part.0]", "ns::f", "ns::f"},
      {"unsigned int ns::f<int, a<b> >(int)", "ns::f<int, a<b> >", "ns::f"},
      {"std::vector<int> v<int [3]>::get[abi:cxx11]()", "v<int [3]>::get[abi:cxx11]", "v::get"},
      {"(anonymous namespace)::f()", "(anonymous namespace)::f", "(anonymous namespace)::f"},
      {"operator new(unsigned long)@plt", "operator new@plt", "operator new@plt"},
      {"bool ns::operator< <int>(int, int)", "ns::operator< <int>", "ns::operator<"},
      {"a::operator->() &", "a::operator->", "a::operator->"},
      {"f(int)::{lambda(int, int)#1}::operator()(int, int) const",
       "f(int)::{lambda(int, int)#1}::operator()", "f(int)::{lambda(int, int)#1}::operator()"},
      {"<(A, B) as core::Drop>::drop", "<(A, B) as core::Drop>::drop",
       "<(A, B) as core::Drop>::drop"},
  };
  for (const auto& expected : cases) EXPECT_EQ(spellings_of(expected[0]), expected);
}

}  // namespace
}  // namespace pt2calls
