-- Errors through pcall, nested and in coroutines. Each is a longjmp to one setjmp site.
local function fail(depth)
  if depth == 0 then error("at the bottom") end
  return 1 + fail(depth - 1)
end

local function nested(levels)
  for i = 1, 3 do assert(not pcall(fail, i)) end
  if levels > 0 then assert(not pcall(nested, levels - 1)) end
  error("passed on")
end

for _ = 1, 5 do assert(not pcall(nested, 3)) end
assert(not pcall(table.sort, { 3, 2, 1 }, function() error("in a callback") end))

local counter = coroutine.wrap(function()
  for i = 1, 5 do
    assert(not pcall(fail, 1))
    coroutine.yield(i)
  end
end)
for i = 1, 5 do assert(counter() == i) end
