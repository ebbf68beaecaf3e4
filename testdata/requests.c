// A small server. Requests are answered from a cache, but for one, which rebuilds the index.
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>

#include "sample.h"

enum { kRequests = 20, kUncached = 13, kKeys = 40 };

static int keys[kKeys];

KEEP static int compare_keys(const void* a, const void* b) {
  return *(const int*)a - *(const int*)b;
}

KEEP static void rebuild_index(void) {
  DTRACE_PROBE(server, rebuild);
  for (int i = 0; i < kKeys; ++i) keys[i] = (i * 17) % kKeys;
  qsort(keys, kKeys, sizeof keys[0], compare_keys);
  WORK();
}

KEEP static int parse(const char* request) {
  return 1 + (int)strtol(strchr(request, '/') + 1, NULL, 10);
}

KEEP static int look_up(int key) {
  if (key == kUncached) rebuild_index();
  return keys[key];
}

KEEP static void respond(int value) {
  if (value < 0) abort();
}

KEEP void handle_request(const char* request) {
  DTRACE_PROBE1(server, request_start, request);
  respond(look_up(parse(request)));
  DTRACE_PROBE(server, request_done);
}

KEEP void shut_down(void) { DTRACE_PROBE(server, shut_down); }

int main(int argc, char** argv) {
  char request[] = "GET /00";
  for (int i = 0; i < kRequests; ++i) {
    request[5] = (char)('0' + (i / 10));
    request[6] = (char)('0' + (i % 10));
    handle_request(request);
  }
  if (argc > 1 && strcmp(argv[1], "stop") == 0) shut_down();
  return 0;
}
