-- Keeps Lua busy with tables, strings and calls back from C.
local words = {}
for i = 1, 9000 do words[i] = string.format("%x-%d", i * 2654435761 % 4294967296, i) end
table.sort(words, function(a, b) return a:reverse() < b:reverse() end)
print(#table.concat(words):gsub("%d+", tonumber))
