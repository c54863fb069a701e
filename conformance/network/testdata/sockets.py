"""Uses sockets as ordinary programs do. It must pass in both tiers. Each argument names a check."""

import asyncio
import contextlib
import ctypes
import errno
import os
import select
import signal
import socket
import struct
import sys
import tempfile
import threading
import time

V4, V6, UNIX, UDP = socket.AF_INET, socket.AF_INET6, socket.AF_UNIX, socket.SOCK_DGRAM


def equal(got, want):
    assert got == want, f"got {got!r}, want {want!r}"


@contextlib.contextmanager
def failing(*codes):
    try:
        yield
    except OSError as error:
        if error.errno not in codes:
            raise
    else:
        raise AssertionError(f"it did not fail with {codes}")


def exchange(client, accepted):
    client.sendmsg([b"pi", b"ng"])
    equal(accepted.recvmsg(10)[0], b"ping")


def addresses():
    for family, bound, dialed in [(V4, "127.0.0.1", "127.0.0.1"), (V4, "", "127.0.0.2"), (V6, "::1", "::1"), (V6, "::", "::1")]:
        for port in 80, 0:
            with socket.create_server((bound, port), family=family) as server:
                port = port or server.getsockname()[1]
                equal(server.getsockname()[:2], (bound or "0.0.0.0", port))
                with socket.create_connection((dialed, port)) as client:
                    accepted, peer = server.accept()
                    equal(client.getpeername()[:2], (dialed, port))
                    equal(accepted.getsockname()[:2], (dialed, port))
                    equal(peer, client.getsockname())
                    exchange(client, accepted)
                    client.close()
                    accepted.close()
    with failing(errno.EADDRNOTAVAIL):
        socket.socket().bind(("198.51.100.1", 0))


def families():
    with socket.create_server(("::", 3000), family=V6, dualstack_ipv6=True):
        socket.create_connection(("127.0.0.1", 3000)).close()
        socket.create_connection(("localhost", 3000)).close()
        with failing(errno.EADDRINUSE):
            socket.create_server(("127.0.0.1", 3000))
    with socket.create_server(("::", 3001), family=V6) as server:
        equal(server.getsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY), 1)
        with failing(errno.ECONNREFUSED):
            socket.create_connection(("127.0.0.1", 3001))
        socket.create_server(("", 3001)).close()


def lifetimes():
    client = socket.socket()
    for _ in range(3):
        server = socket.create_server(("127.0.0.1", 3000))
        copy = server.dup()
        server.close()
        with failing(errno.EADDRINUSE):
            socket.create_server(("127.0.0.1", 3000))
        copy.close()
        equal(client.connect_ex(("127.0.0.1", 3000)), errno.ECONNREFUSED)
    server = socket.create_server(("127.0.0.1", 3000))
    client.connect(("127.0.0.1", 3000))
    accepted = server.accept()[0]
    client.close()
    equal(accepted.recv(1), b"")

    kept, moved = socket.socket(), socket.socket(type=UDP)
    moved.bind(("127.0.0.1", 4000))
    moved = moved.dup()
    for _ in range(2000):
        socket.socket().close()
    kept.connect(("127.0.0.1", 3000))
    moved.sendto(b"still", ("127.0.0.1", 4000))
    equal(moved.recv(10), b"still")


def linger(sock, seconds):
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, seconds))


def resets():
    server, client = socket.create_server(("127.0.0.1", 0)), socket.socket()
    linger(client, 0)
    client.connect(server.getsockname())
    accepted = server.accept()[0]
    client.close()
    with failing(errno.ECONNRESET):
        accepted.recv(1)


def late_resets():
    server = socket.create_server(("127.0.0.1", 0))
    for order in 1, -1:
        one, other = (socket.create_connection(server.getsockname()), server.accept()[0])[::order]
        linger(one, 0)
        one.close()
        with failing(errno.ECONNRESET):
            other.recv(1)


def no_lingering():
    """Only without namespaces. Whoever closes such a socket last would wait, and that can be the host."""
    server, early = socket.socket(), socket.socket()
    linger(server, 20)
    linger(early, 20)
    server.listen()
    address = "127.0.0.1", server.getsockname()[1]
    early.connect(address)
    ends = [early, server.accept()[0], socket.create_connection(address), server.accept()[0]]
    for end in ends[2:]:
        linger(end, 20)
    for end in ends:
        equal(end.getsockopt(socket.SOL_SOCKET, socket.SO_LINGER), 0)
        with failing(errno.EAGAIN):
            while True:
                end.send(bytes(65536), socket.MSG_DONTWAIT)
    began = time.monotonic()
    for end in ends:
        end.close()
    assert time.monotonic() - began < 10


def sharing():
    servers = [socket.create_server(("", 3000), reuse_port=True) for _ in range(2)]
    clients = [socket.create_connection(("127.0.0.1", 3000)) for _ in range(40)]
    equal(len(select.select(servers, [], [], 5)[0]), 2)
    servers[1].close()
    clients += [socket.create_connection(("127.0.0.1", 3000)) for _ in range(10)]


def polling():
    server, poller = socket.socket(), select.epoll()
    poller.register(server, select.EPOLLIN)  # before it listens, as asio and Netty do
    server.listen(1)
    client = socket.create_connection(("127.0.0.1", server.getsockname()[1]))
    equal(poller.poll(5), [(server.fileno(), select.EPOLLIN)])
    equal(os.get_blocking(client.fileno()), True)

    async def crowd():
        async def greet(_, writer):
            writer.write(b"hello")
            writer.close()

        async def hear():
            reader, writer = await asyncio.open_connection("localhost", 3000)
            equal(await reader.read(), b"hello")
            writer.close()

        async with await asyncio.start_server(greet, "localhost", 3000, backlog=400):
            await asyncio.gather(*(hear() for _ in range(300)))

    asyncio.run(crowd())


def datagrams():
    for family, host in (V4, "127.0.0.1"), (V6, "::1"):
        server, one, other = (socket.socket(family, UDP) for _ in range(3))
        server.bind((host, 4000))
        with failing(errno.EADDRINUSE):
            one.bind((host, 4000))
        equal(server.getsockopt(socket.SOL_SOCKET, socket.SO_TYPE), UDP)
        one.connect((host, 4000))
        one.send(b"unseen")
        one.send(b"first")
        equal(server.recv(10), b"unseen")
        select.select([server], [], [], 5)
        other.sendto(b"second", (host, 4000))
        data, sender = server.recvfrom(10)
        equal((data, sender[:2]), (b"first", (host, one.getsockname()[1])))
        server.sendto(b"answer", sender)
        equal(one.recv(10), b"answer")
        data, _, flags, sender = server.recvmsg(3)
        equal((data, flags, sender[1]), (b"sec", socket.MSG_TRUNC, other.getsockname()[1]))
        threading.Timer(0.1, other.sendto, (b"late", (host, 4000))).start()
        equal(server.recvfrom(10)[0], b"late")
        server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 0, 20000))
        with failing(errno.EAGAIN):
            server.recvfrom(10)


def signals():
    def interrupt(*_):
        raise InterruptedError(errno.EINTR, "")

    signal.signal(signal.SIGALRM, interrupt)
    receiver = socket.socket(type=UDP)
    receiver.bind(("127.0.0.1", 0))
    receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 15, 0))
    for wait in socket.create_server(("127.0.0.1", 0)).accept, lambda: receiver.recvfrom(1):
        began = time.monotonic()
        signal.setitimer(signal.ITIMER_REAL, 0.3)
        with failing(errno.EINTR):
            wait()
        assert time.monotonic() - began < 10


def threaded_signals():
    threading.Thread(target=time.sleep, args=[60], daemon=True).start()
    signals()

    # A thread that the signal is not for must go on waiting.
    signal.signal(signal.SIGALRM, lambda *_: None)
    receivers, got = [socket.socket(type=UDP) for _ in range(4)], []
    threads = [threading.Thread(target=lambda r=r: got.append(r.recvfrom(1)[0])) for r in receivers[1:]]
    for receiver in receivers:
        receiver.bind(("127.0.0.1", 0))
    for thread in threads:
        thread.start()
    threading.Timer(0.6, lambda: [r.sendto(b"x", r.getsockname()) for r in receivers]).start()
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    got.append(receivers[0].recvfrom(1)[0])
    signal.setitimer(signal.ITIMER_REAL, 0)
    for thread in threads:
        thread.join()
    equal(got, [b"x"] * 4)


def unix():
    os.chdir(tempfile.mkdtemp())
    os.umask(0o027)
    for name in "relative", os.path.abspath("absolute"), b"\0abstract":
        server, client = socket.socket(UNIX), socket.socket(UNIX)
        server.bind(name)
        with failing(errno.EADDRINUSE):
            socket.socket(UNIX).bind(name)
        server.listen(0)
        client.connect(name)
        waiting = threading.Thread(target=socket.socket(UNIX).connect, args=[name])  # until there is room in the backlog
        waiting.start()
        time.sleep(0.1)
        accepted = server.accept()[0]
        waiting.join()
        equal((server.getsockname(), client.getpeername()), (name, name))
        exchange(client, accepted)
        for end in client, accepted:
            equal(struct.unpack("3i", end.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1], os.getuid())
        client.close()
        equal(accepted.recv(1), b"")
        server.close()
        with failing(errno.ECONNREFUSED):
            socket.socket(UNIX).connect(name)
    equal(os.stat("relative").st_mode, 0o140750)
    socket.socket(UNIX).bind(b"\0abstract")
    with failing(errno.ENOENT):
        socket.socket(UNIX).connect("missing")
    with failing(errno.EACCES, errno.EROFS):
        socket.socket(UNIX).bind("/usr/socket")


def churn():
    for _ in range(300):
        socket.socket().close()


def listening_unix():
    server = socket.socket(UNIX)
    server.bind(tempfile.mkdtemp() + "/socket")
    server.listen(1)
    return server, server.getsockname()


def in_flight():
    (server, name), (one, other) = listening_unix(), socket.socketpair()
    socket.send_fds(one, [b"x"], [server.fileno()])
    server.close()
    churn()
    socket.recv_fds(other, 1, 1)
    socket.socket(UNIX).connect(name)


def without_main_thread():
    def go_on():
        time.sleep(0.2)
        churn()
        print("as usual" if kept.connect_ex(server.getsockname()) == 0 else "forgotten", flush=True)
        os._exit(0)

    server, kept = socket.create_server(("127.0.0.1", 0)), socket.socket()
    threading.Thread(target=go_on).start()
    ctypes.CDLL(None).syscall({"x86_64": 60, "aarch64": 93}[os.uname().machine], 0)


def closed_after_refusal():
    client, poller = socket.socket(), select.epoll()
    poller.register(client)
    equal(client.connect_ex(("127.0.0.1", 3000)), errno.ECONNREFUSED)
    client.close()
    equal(poller.poll(0), [])


def closed_receivers():
    def bound(host, port, option):
        receiver = socket.socket(type=UDP)
        receiver.setsockopt(socket.SOL_SOCKET, option, 1)
        receiver.bind((host, port))
        receiver.settimeout(5)
        return receiver

    for host, port, option in ("", 4000, socket.SO_REUSEADDR), ("127.0.0.1", 4001, socket.SO_REUSEPORT):
        kept, closed, poller = bound(host, port, option), bound("127.0.0.1", port, option), select.epoll()
        poller.register(closed, select.EPOLLIN)
        closed.close()
        socket.socket(type=UDP).sendto(b"x", ("127.0.0.1", port))
        equal((kept.recv(1), poller.poll(0)), (b"x", []))


def datagram_details():
    server, client = socket.socket(V6, UDP), socket.socket(V6, UDP)
    server.bind(("::1", 0))
    with contextlib.suppress(OSError):
        server.send(b"to nobody")
    time.sleep(0.1)
    client.connect(server.getsockname())
    client.send(b"x")
    equal(server.recvmsg(1, 0, socket.MSG_CMSG_CLOEXEC)[3], client.getsockname())


def receive_buffers():
    def holds(size):
        receiver, count = socket.socket(type=UDP), 0
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, size)
        receiver.bind(("127.0.0.1", 0))
        for _ in range(100):
            receiver.sendto(bytes(8000), receiver.getsockname())
        with failing(errno.EAGAIN):
            while receiver.recv(1, socket.MSG_DONTWAIT):
                count += 1
        return count

    assert holds(200_000) > holds(100_000)


def backlogs():
    server, name = listening_unix()
    server.listen(100)
    for _ in range(10):
        socket.socket(UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK).connect(name)


def shut_listeners():
    shut = socket.create_server(("127.0.0.1", 3000))
    shut.shutdown(socket.SHUT_RDWR)
    server = socket.create_server(("127.0.0.1", 3000))
    for _ in range(10):
        exchange(socket.create_connection(("127.0.0.1", 3000)), server.accept()[0])


def bursts():
    server, hosts = socket.create_server(("", 3000)), [f"127.0.0.{i}" for i in range(1, 9)]
    clients = [socket.create_connection((host, 3000)) for host in hosts]
    equal([server.accept()[0].getsockname()[0] for _ in clients], hosts)


def interfaces():
    equal(socket.if_nameindex(), [(1, "lo")])
    equal((socket.if_nametoindex("lo"), socket.if_indextoname(1)), (1, "lo"))
    for family in socket.AF_UNSPEC, V4:
        assert socket.getaddrinfo("api.test", 80, family, flags=socket.AI_ADDRCONFIG)


for check in sys.argv[1:]:
    globals()[check]()
print("as usual")
