// LuaJIT's interpreter catches errors that a C function raises.
#include <luajit-2.1/lauxlib.h>
#include <luajit-2.1/luajit.h>
#include <luajit-2.1/lualib.h>
#include <unistd.h>

#include "../sample.h"

KEEP int mark(lua_State* lua) { return lua_gettop(lua); }

KEEP int fail(lua_State* lua) {
  lua_pushnil(lua);
  return lua_error(lua) + 1;
}

KEEP void run(lua_State* lua) { _exit(lua_pcall(lua, 0, 0, 0)); }

int main(void) {
  lua_State* lua = luaL_newstate();
  luaL_openlibs(lua);
  luaJIT_setmode(lua, 0, LUAJIT_MODE_OFF);
  lua_register(lua, "mark", mark);
  lua_register(lua, "fail", fail);
  luaL_loadstring(lua, "for i = 1, 5 do pcall(fail) mark() end");
  run(lua);
}
