/* Preloaded by scripts/engine: a socket that asks to listen on every address gets loopback. An engine opens several,
 * and some, such as PyTorch's TCPStore, have no setting for this. */
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A socket for both families takes IPv4's loopback, which is where an engine's own clients look. */
static struct in6_addr loopback_for(int descriptor)
{
    static const struct in6_addr ipv4_loopback = {.s6_addr = {[10] = 0xff, 0xff, 127, 0, 0, 1}};
    int only_ipv6 = 0;
    socklen_t size = sizeof only_ipv6;
    getsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &only_ipv6, &size);
    return only_ipv6 ? in6addr_loopback : ipv4_loopback;
}

int bind(int descriptor, __CONST_SOCKADDR_ARG wanted, socklen_t size)
{
    union {
        struct sockaddr_storage any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
    } address = {0};
    if (!wanted.__sockaddr__ || size > sizeof address)
        return (int)syscall(SYS_bind, descriptor, wanted.__sockaddr__, size);
    memcpy(&address, wanted.__sockaddr__, size);
    if (address.any.ss_family == AF_INET && address.ipv4.sin_addr.s_addr == htonl(INADDR_ANY))
        address.ipv4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (address.any.ss_family == AF_INET6 && IN6_IS_ADDR_UNSPECIFIED(&address.ipv6.sin6_addr))
        address.ipv6.sin6_addr = loopback_for(descriptor);
    return (int)syscall(SYS_bind, descriptor, &address, size);
}
