// Lists the interfaces, resolves a name and prints what its server says. It is linked statically with musl.
#include <ifaddrs.h>
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  struct ifaddrs *interfaces;
  struct addrinfo *found, wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_ADDRCONFIG};
  char heard[64] = {0};
  if (argc != 3 || getifaddrs(&interfaces) || getaddrinfo(argv[1], argv[2], &wanted, &found)) return 1;
  int fd = socket(found->ai_family, SOCK_STREAM, 0);
  if (connect(fd, found->ai_addr, found->ai_addrlen) || read(fd, heard, sizeof heard - 1) < 0) return 2;
  printf("%s %s\n", interfaces->ifa_name, heard);
  return 0;
}
